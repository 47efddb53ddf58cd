//! A runner on a machine that has no bubblewrap.

use std::os::unix::fs::symlink;

use muster_test_support::{
    app::TestApp, deployment::Muster, files::temp_dir, reply::assert_verdict, repo::Repo,
};
use serde_json::{Value, json};

use super::probes::{command, passing_command};

#[tokio::test]
async fn without_bubblewrap_a_runner_needs_leave_and_says_so_in_the_receipt() {
    let app = TestApp::up().await;
    let path = path_with_only(&["cp", "chown", "git"]);
    let env = [("PATH", path.as_str())];

    let refusing = app.spawn_runner(&app.runner.key, "", &[], &env);
    refusing.assert_fails_with("allow_unsandboxed").await;

    let allowed = app.spawn_runner(&app.runner.key, "allow_unsandboxed = true", &[], &env);
    let sees_no_key = command(r#"test -z "$MUSTER_RUNNER_KEY""#);
    let check = app.run_check(sees_no_key).await;
    assert_eq!(check["verdict"], "PASS", "{check}");
    assert_eq!(check["isolation"], "process", "{check}");
    assert!(allowed.output().contains("WITHOUT A SANDBOX"), "{check}");

    // Rail 3: this test and that runner share a host, a user and a session.
    let together = claim_from_this_boundary(&app).await;
    assert_verdict(&together["checks"][0], "UNKNOWN", "rail_3");

    // The runner that `muster up` starts is apart from this test.
    let settings = [("MUSTER_START_RUNNER", "true"), ("PATH", &path)];
    let all_in_one = TestApp::new(Muster::up_with(&settings).await).await;
    let apart = claim_from_this_boundary(&all_in_one).await;
    assert_eq!(apart["verdict"], "PASS");
    assert_eq!(apart["checks"][0]["isolation"], "process");

    // Nor does a runner of its own read this machine's disk unless it is told that it may.
    let repo = Repo::new(&[]);
    let task = app.create_task("t", json!({"repo": repo.dir})).await;
    let problem = app.wait_for_baseline_problem(&task).await;
    assert!(problem.contains("own disk"));
}

/// A `PATH` on which there are these programs and no others.
fn path_with_only(programs: &[&str]) -> String {
    let dir = temp_dir();

    for program in programs {
        symlink(which::which(program).unwrap(), dir.join(program)).unwrap();
    }

    dir.display().to_string()
}

/// Claims a new task with this process's own boundary, and returns the checked verification.
async fn claim_from_this_boundary(app: &TestApp) -> Value {
    let policy = json!({"obligations": [passing_command("it")]});
    let task = app.start_task(policy).await;

    let claim = json!({"boundary": muster_runner::boundary()});
    app.claim_and_wait(&task, claim).await
}
