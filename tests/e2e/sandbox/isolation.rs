//! What a check in the sandbox can use, see and leave behind.

use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use futures_util::future::join_all;
use muster_common::auth::hash;
use muster_test_support::{
    app::TestApp,
    json::{text, with_fields},
    mock_server::MockServer,
    reply::assert_verdict,
    repo::Repo,
};
use serde_json::{Value, json};

use super::probes::{UniqueSleep, command};

const TIGHT_LIMITS: &str = "\
[limits]
memory_mb = 100
output_mb = 2
processes = 20
file_mb = 1";

#[tokio::test]
async fn a_check_that_hangs_floods_or_swells_ends_at_its_cap_and_accuses_nobody() {
    struct Case<'a> {
        run: &'a str,
        detail: &'a str,
    }

    let app = TestApp::with_runner(TIGHT_LIMITS).await;
    app.muster.cap_memory();
    let sleeper = UniqueSleep::new(1);
    let sleep = sleeper.command_line();
    let cases = [
        Case {
            run: &format!("trap '' TERM; {sleep}; false"),
            detail: "5 seconds",
        },
        Case {
            run: "yes",
            detail: "2 MB of output",
        },
        Case {
            run: r#"python -c 'import time; held = b"x" * 200_000_000; time.sleep(9)'"#,
            detail: "100 MB of memory",
        },
        Case {
            run: &format!("for n in $(seq 30); do {sleep} & done; wait"),
            detail: "20 processes",
        },
        Case {
            run: "dd if=/dev/zero of=big bs=1M count=3",
            detail: "size of a file",
        },
        Case {
            run: "no-such-linter",
            detail: "not found",
        },
    ];

    let started = Instant::now();
    let checks = join_all(cases.iter().map(|case| app.run_check(command(case.run)))).await;
    for (check, case) in checks.iter().zip(&cases) {
        assert_verdict(check, "UNKNOWN", case.detail);
    }

    // Processes that a check detaches neither delay it nor outlive it.
    let detaches = command(&format!("setsid {sleep} & nohup {sleep} & test -d ."));
    assert_verdict(&app.run_check(detaches).await, "PASS", "");
    assert!(started.elapsed() < Duration::from_secs(60));
    assert!(!sleeper.is_running());

    // Of a long output, the evidence keeps the start, the end, and a hash of the whole.
    let talkative = app.run_check(command("seq 100000; false")).await;
    let evidence = evidence_of_newest_task(&app, &talkative).await;
    let whole: String = (1..=100_000).map(|number| format!("{number}\n")).collect();
    assert!(evidence.len() < 263_000);
    assert!(evidence.contains("\n1\n2\n"));
    assert!(evidence.contains("\n100000\n"));
    assert!(evidence.contains(&hex::encode(hash(&whole))));
}

/// The content of the first evidence of a check, which must belong to the newest task.
async fn evidence_of_newest_task(app: &TestApp, check: &Value) -> String {
    let newest = app.person.get("/tasks?page_size=1").await;
    let task_id = text(&newest["tasks"][0]["task_id"]);
    let task = app.person.get(&format!("/tasks/{task_id}")).await;

    let verification_id = text(&task["verifications"][0]["verification_id"]);
    let sha256 = text(&check["evidence"][0]["sha256"]);
    let path = format!("/verifications/{verification_id}/evidence/{sha256}");

    text(&app.person.get(&path).await["content"]).into()
}

#[tokio::test]
async fn a_check_sees_no_key_data_working_tree_or_network_and_leaves_nothing_for_the_next() {
    let repo = Repo::new(&[("file", "")]);
    let site = MockServer::start(|_| "hello".into_response()).await;
    // Even an operator's careless mount of everything near them does not show them.
    let app = TestApp::with_runner(&format!("mounts = [{:?}]", repo.dir)).await;

    let data_dir = app.muster.setting("MUSTER_DATA_DIR");
    let url = &site.url;
    let request = format!(r#"python -c 'import urllib.request as r; r.urlopen("{url}")'"#);
    let probes = [
        "! env | grep -q 'muster_runne[r]'",
        "! cat /proc/*/environ 2>/dev/null | grep -qa 'muster_runne[r]'",
        &format!("! test -e {data_dir}"),
        &format!("! test -e {}/file", repo.dir.display()),
        "test $(id -u) != 0 && ! touch /usr/x && ! touch /x && ! touch $MUSTER_CACHE/x",
        &format!("! {request}"),
        "touch left $HOME/left && rm file",
        "test -e file && ! test -e left && ! test -e $HOME/left",
    ];

    let mut obligations = Vec::new();
    for (id, run) in probes.into_iter().enumerate() {
        obligations.push(with_fields(command(run), json!({"id": id})));
    }
    obligations.push(json!({"id": "online", "command": {"run": request, "network": true}}));
    let policy = json!({"repo": repo.dir, "obligations": obligations});
    let task = app.start_pinned_task(policy).await;

    let commit = repo.commit(&[]);
    let found = app.claim_and_wait(&task, json!({"commit": commit})).await;

    for check in found["checks"].as_array().unwrap() {
        assert_verdict(check, "PASS", "");
    }
    assert_eq!(site.requests().len(), 1);
}

#[tokio::test]
async fn only_a_baselines_setup_fills_the_shared_cache() {
    const PASS_IF_THE_CACHE_IS_HONEST: &str = concat!(
        r#"test "$(cat $MUSTER_CACHE/*)" = honest && "#,
        r#"echo '<testsuite><testcase name="t"/></testsuite>' > out.xml"#,
    );

    let app = TestApp::with_runner("").await;
    let repo = Repo::new(&[("setup.sh", "echo honest > $MUSTER_CACHE/package")]);
    let policy = json!({
        "repo": repo.dir,
        "setup": "sh setup.sh",
        "obligations": [{
            "id": "t",
            "tests": {"run": PASS_IF_THE_CACHE_IS_HONEST, "report": "*.xml"},
        }],
    });
    let task = app.start_pinned_task(policy).await;
    let check_with_setup = async |script: &str| {
        let commit = repo.commit(&[("setup.sh", script)]);
        let mut found = app.claim_and_wait(&task, json!({"commit": commit})).await;
        found["checks"][0].take()
    };

    let poisoning = check_with_setup("echo poison > $MUSTER_CACHE/package").await;
    assert_verdict(&poisoning, "FAIL", "no report");

    let next = check_with_setup("# it is in the cache already").await;
    assert_verdict(&next, "PASS", "1 passed");

    let failing = check_with_setup("exit 7").await;
    assert_verdict(&failing, "UNKNOWN", "setup failed");
}
