//! The dashboard, in Chromium.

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

#[tokio::test]
async fn an_owner_signs_in_reads_a_chart_confirms_a_removal_and_decides_a_check_in_chromium() {
    let settings = [
        ("MUSTER_SIGN_IN_LINK", "true"),
        ("MUSTER_MOOD_RECONSIDER_SECONDS", "1"),
    ];
    let (app, markup) = (
        TestApp::new(Muster::up_with(&settings).await).await,
        "<img src=x onerror=alert(1)>",
    );
    let env = [
        ("MUSTER_URL", &*format!("http://{}", app.muster.http)),
        ("MUSTER_API_KEY", ADMIN_KEY),
    ];
    for _ in 0..2 {
        assert_eq!(run_muster(&["demo"], &env).await.code, 0);
    }
    let samples = json!(
        app.person
            .list_all(
                "/agents?query=Sample&worst_first=true&page_size=2",
                "agents"
            )
            .await
    );
    assert_eq!(
        pluck(&samples, "health"),
        [
            "at_risk",
            "no_signal",
            "stalled",
            "needs_attention",
            "recovering",
            "on_track"
        ]
    );
    let growth = format!("/agents/{}", text(&samples[5]["agent_id"]));
    let verdicts = pluck(
        &app.person.get(&format!("{growth}/report")).await["verdicts"],
        "verdict",
    );
    assert_eq!(verdicts.iter().map(text).collect::<BTreeSet<_>>().len(), 6);

    app.agent
        .ok("PATCH /agents/me", json!({"name": markup, "model": markup}))
        .await;
    let asks = json!({"asked": 1, "cleared": 0, "open_now": 1, "open_asks": [{"age_hours": 1, "summary": markup}]});
    app.agent
        .check_in(json!({"notes": markup, "kpis": {markup: 1}, "owner_blockers": asks}))
        .await;
    let evidence = json!({"evidence": [{"id": "e", "type": "ci", "origin": markup, "content": markup}], "detail": markup});
    app.platform
        .post_finding(
            &app.claim_new_task(external("ci"), json!({})).await,
            with_fields(finding("ci", "holds"), evidence),
        )
        .await;
    wait_for_batch(&app.person).await;

    let link = format!(
        "http://{}",
        app.muster.process("up").address_after("  Sign in").await
    );
    run_python_tool(
        "python",
        &[
            &format!("{REPO_ROOT}/tests/e2e/python/owner.py"),
            &link,
            &app.person.key,
        ],
    )
    .await;
    assert!(
        pluck(
            &app.person.get(&format!("{growth}/items")).await["items"],
            "removal_confirmed"
        )
        .contains(&json!(true))
    );
}
