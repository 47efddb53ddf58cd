//! Jobs whose runner dies, goes quiet or repeats itself.

use std::fs;

use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::temp_dir,
    fixtures::finding,
    json::{pluck, with_fields},
    reply::assert_verdict,
    time::wait_until,
};
use serde_json::json;

use super::probes::{UniqueSleep, passing_command};

async fn app_with_lease_seconds(seconds: &str) -> TestApp {
    TestApp::new(Muster::up_with(&[("MUSTER_LEASE_SECONDS", seconds)]).await).await
}

#[tokio::test]
async fn a_runner_killed_mid_job_loses_no_job_and_leaves_no_process() {
    let app = app_with_lease_seconds("3").await;
    let gate = temp_dir();
    let config = format!("mounts = [{gate:?}]");
    let spawn_runner = || app.spawn_runner(&app.runner.key, &config, &[], &[]);

    // The slow check sleeps, unless the file `open` is in the mounted directory.
    let sleeper = UniqueSleep::new(2);
    let run = format!(
        "test -e {gate}/open || {sleep} && test -d {gate}",
        gate = gate.display(),
        sleep = sleeper.command_line(),
    );
    let policy = json!({
        "obligations": [
            passing_command("quick"),
            {"id": "slow", "command": {"run": run}},
        ],
    });
    let task = app.start_task(policy).await;
    let claimed = app.claim(&task, json!({})).await;

    // The runner of the first attempt is killed.
    let runner = spawn_runner();
    wait_until("the check is running", async || sleeper.is_running()).await;
    drop(runner);
    wait_until("the check has ended with its runner", async || {
        !sleeper.is_running()
    })
    .await;

    // The holder of the second goes quiet. It is taken over, and its report is then refused.
    let lease = json!({"wait_seconds": 30});
    let stale = app.runner.ok("POST /jobs/lease", lease).await;
    assert_eq!(stale["job"]["obligation_ids"], json!(["slow"]));

    let runner = spawn_runner();
    wait_until("the check is running again", async || sleeper.is_running()).await;
    let late_report = json!({
        "lease": stale["job"]["lease"],
        "boundary": "b",
        "findings": [finding("slow", "violated")],
    });
    let reply = app.runner.call("POST /jobs/report", late_report).await;
    reply.assert_refused(409, "lease_lost");

    // The runner of the third is killed too, and there is no fourth.
    drop(runner);
    fs::write(gate.join("open"), "").unwrap();
    let _runner = spawn_runner();
    let given_up = app.wait_for_checks(&claimed).await;
    let checks = &given_up["checks"];
    assert_verdict(&checks[1], "UNKNOWN", "stopped before it finished");
    assert_eq!(pluck(checks, "finding_count"), [1, 1]);

    let claimed_again = app.claim_and_wait(&task, json!({})).await;
    assert_eq!(claimed_again["standing"], "verified");
}

#[tokio::test]
async fn another_runner_finishes_the_job_of_one_that_died() {
    let app = app_with_lease_seconds("2").await;
    let claimed = app.claim_new_task(passing_command("it"), json!({})).await;
    let abandoned = app.runner.ok("POST /jobs/lease", json!({})).await;
    assert!(abandoned["job"].is_object());

    let _successor = app.spawn_runner(&app.runner.key, "", &[], &[]);

    assert_eq!(app.wait_for_checks(&claimed).await["verdict"], "PASS");
}

#[tokio::test]
async fn a_broken_attempt_that_is_reported_twice_is_recorded_once() {
    let app = TestApp::up().await;
    let claimed = app.claim_new_task(passing_command("it"), json!({})).await;
    let leased = app.runner.ok("POST /jobs/lease", json!({})).await;

    let detail = json!({"detail": "the disk is full"});
    let report = json!({
        "lease": leased["job"]["lease"],
        "broken": true,
        "findings": [with_fields(finding("it", "inconclusive"), detail)],
    });
    for _ in 0..2 {
        app.runner.ok("POST /jobs/report", report.clone()).await;
    }

    let verification = app.reload(&claimed).await;
    assert_eq!(verification["broken_attempts"], json!(["the disk is full"]));
}
