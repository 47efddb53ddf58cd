//! A broken instrument never accuses.

use axum::{http::StatusCode, response::IntoResponse};
use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    json::text,
    mock_server::MockServer,
    reply::assert_verdict,
    terminal::{NEEDS_REPAIR, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};
use serde_json::json;

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_and_a_program_that_cannot_start_are_unknown() {
    let app = TestApp::with_runner("").await;

    for (run, detail) in [
        ("cp /etc/passwd /dev/full", "disk was full"),
        ("touch tool && ./tool", "could not be started"),
        ("sh -c 'kill -9 $$'", "was killed"),
    ] {
        let command = json!({"command": {"run": run}});
        let tests = json!({"tests": {"run": run, "report": "out.xml"}});

        assert_verdict(&app.run_check(command).await, "UNKNOWN", detail);
        assert_verdict(&app.run_check(tests).await, "UNKNOWN", detail);
    }
}

#[tokio::test]
async fn a_command_is_excused_only_for_what_the_baseline_lacks_too() {
    let day = Workday::new(&[("lint.py", "import not_installed")]).await;
    day.start_check("command", json!({"run": "python lint.py"}))
        .await;

    let doubted = day.done(&[("NOTES", "")], WAITS_FOR_A_PERSON).await;
    assert_has(&doubted, &["for want of not_installed"]);

    day.done(&[("lint.py", "import made_up")], NEEDS_REPAIR)
        .await;
}

#[tokio::test]
async fn a_ci_hosts_own_trouble_is_unknown_and_a_sites_error_is_a_failure() {
    let host = MockServer::start(|request| {
        let status = text(&request["path"]).split('/').nth(1).unwrap();
        status.parse::<StatusCode>().unwrap().into_response()
    })
    .await;
    let app = TestApp::with_runner("").await;

    let expectations = [
        ("429/{commit}", "UNKNOWN"),
        ("503/{commit}", "UNKNOWN"),
        ("401/{commit}", "UNKNOWN"),
        ("404/{commit}", "FAIL"),
        ("503/pricing", "FAIL"),
    ];
    let check = async |(path, verdict): (&str, &str)| {
        let http = json!({"url": format!("{}/{path}", host.url), "status": 200});
        assert_verdict(
            &app.run_check(json!({"http": http})).await,
            verdict,
            &path[..3],
        );
    };
    join_all(expectations.map(check)).await;
}
