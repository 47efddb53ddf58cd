//! The dashboard on the sample fleet, in Chromium. `python/owner.py` drives the browser.

use std::collections::BTreeSet;

use muster_test_support::{
    app::TestApp,
    deployment::{ADMIN_KEY, Muster},
    files::REPO_ROOT,
    fixtures::{external, finding},
    json::{pluck, text, with_fields},
    mood::wait_for_batch,
    process::run_muster,
    tools::run_python_tool,
};
use serde_json::json;

/// Text that must be shown and never rendered. `python/owner.py` looks for the same.
const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[tokio::test]
async fn an_owner_signs_in_reads_a_chart_confirms_a_removal_and_decides_a_check_in_chromium() {
    let settings = [
        ("MUSTER_SIGN_IN_LINK", "true"),
        ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
    ];
    let app = TestApp::new(Muster::up_with(&settings).await).await;
    let owner = &app.person;

    // The second run adds nothing.
    for _ in 0..2 {
        run_demo(&app.muster).await;
    }

    // The sample fleet shows every health, and its healthiest agent shows every verdict.
    let query = "/agents?query=Sample&worst_first=true&page_size=2";
    let samples = json!(owner.list_all(query, "agents").await);
    let worst_first = [
        "at_risk",
        "no_signal",
        "stalled",
        "needs_attention",
        "recovering",
        "on_track",
    ];
    assert_eq!(pluck(&samples, "health"), worst_first);

    let healthiest = format!("/agents/{}", text(&samples[5]["agent_id"]));
    let report = owner.get(&format!("{healthiest}/report")).await;
    let verdicts = pluck(&report["verdicts"], "verdict");
    let distinct_verdicts: BTreeSet<&str> = verdicts.iter().map(text).collect();
    assert_eq!(distinct_verdicts.len(), 6);

    store_markup_everywhere(&app).await;
    wait_for_batch(owner).await;

    let sign_in = app.muster.process("up").address_after("  Sign in").await;
    let link = format!("http://{sign_in}");
    let script = format!("{REPO_ROOT}/tests/e2e/python/owner.py");
    run_python_tool("python", &[&script, &link, &owner.key]).await;

    let items = owner.get(&format!("{healthiest}/items")).await;
    assert!(pluck(&items["items"], "removal_confirmed").contains(&json!(true)));
}

async fn run_demo(muster: &Muster) {
    let url = muster.url();
    let env = [("MUSTER_URL", url.as_str()), ("MUSTER_API_KEY", ADMIN_KEY)];

    let demo = run_muster(&["demo"], &env).await;
    assert_eq!(demo.code, 0, "{}", demo.printed);
}

/// Puts [`MARKUP`] in a profile, a check-in and a finding, all of which the dashboard shows.
async fn store_markup_everywhere(app: &TestApp) {
    let profile = json!({"name": MARKUP, "model": MARKUP});
    app.agent.ok("PATCH /agents/me", profile).await;

    let check_in = json!({
        "notes": MARKUP,
        "kpis": {MARKUP: 1},
        "owner_blockers": {
            "asked": 1,
            "cleared": 0,
            "open_now": 1,
            "open_asks": [{"age_hours": 1, "summary": MARKUP}],
        },
    });
    app.agent.check_in(check_in).await;

    let evidence = json!({
        "evidence": [{"id": "e", "type": "ci", "origin": MARKUP, "content": MARKUP}],
        "detail": MARKUP,
    });
    let holds = with_fields(finding("ci", "holds"), evidence);
    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    app.platform.post_finding(&claimed, holds).await;
}
