//! What `muster up` assumes for its runner gives way to `runner.toml`.

use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::{temp_dir, temp_path},
    repo::Repo,
};
use serde_json::json;

#[tokio::test]
async fn the_runner_of_up_keeps_off_the_disk_when_told_to() {
    let app = TestApp::with_runner("local_repos = false").await;
    let repo = Repo::new(&[]);

    let task = app.create_task("t", json!({"repo": repo.dir})).await;

    assert!(
        app.wait_for_baseline_problem(&task)
            .await
            .contains("own disk")
    );
}

#[tokio::test]
async fn the_runner_of_up_refuses_to_go_without_a_sandbox_when_told_to() {
    let app = TestApp::up().await;
    let no_programs = temp_dir();
    let chown = which::which("chown").unwrap();
    std::os::unix::fs::symlink(chown, no_programs.join("chown")).unwrap();
    let data_dir = temp_path().display().to_string();

    let runner = app.spawn_runner(
        &app.runner.key,
        "allow_unsandboxed = false",
        &["--of-up", &data_dir],
        &[("PATH", no_programs.to_str().unwrap())],
    );

    runner.assert_fails_with("set allow_unsandboxed").await;
}

#[tokio::test]
async fn by_default_the_checks_of_up_have_the_lowest_priority() {
    let settings = [
        ("MUSTER_START_RUNNER", "true"),
        ("MUSTER_RUNNER_NICENESS", ""),
    ];
    let app = TestApp::new(Muster::up_with(&settings).await).await;

    let run = r#"test "$(nice)" = 19"#;
    let check = app.run_check(json!({"command": {"run": run}})).await;

    assert_eq!(check["verdict"], "PASS", "{check}");
}
