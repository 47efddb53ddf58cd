//! A runner whose checks run in an executor, as two processes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use axum::response::{Html, IntoResponse};
use muster_test_support::{
    app::TestApp,
    files::temp_dir,
    http::{spare_address, wait_for_listener},
    mock_server::MockServer,
    process::Process,
    reply::assert_verdict,
    repo::Repo,
    tools::path_with_pytest,
};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

const RUNNER_CONFIG: &str = r#"local_repos = true
env = { GREETING = "hello" }"#;

/// A server, a runner and its executor.
struct Setup {
    app: TestApp,
    executor_address: String,
    shared_dir: PathBuf,
    executor: Process,
    _runner: Process,
}

impl Setup {
    async fn start() -> Self {
        let app = TestApp::up().await;
        let executor_address = spare_address();
        let shared_dir = temp_dir();

        let executor = spawn_executor(
            &executor_address,
            &shared_dir,
            &[
                ("PATH", &path_with_pytest()),
                ("TOOLCHAIN", "the image's own"),
            ],
        );
        let runner = app.spawn_runner(
            &app.runner.key,
            RUNNER_CONFIG,
            &["--executor", &executor_address],
            &[("MUSTER_OUTBOUND_ALLOW", "127.0.0.1")],
        );

        Setup {
            app,
            executor_address,
            shared_dir,
            executor,
            _runner: runner,
        }
    }

    async fn run_command(&self, run: &str) -> Value {
        let obligation = json!({"command": {"run": run}, "timeout_seconds": 3});
        self.app.run_check(obligation).await
    }

    /// Restarts the executor, as its container would be, while the runner goes on.
    async fn restart_executor(&mut self) {
        self.executor.signal(Signal::SIGKILL);
        self.executor.wait().await;

        self.executor = spawn_executor(&self.executor_address, &self.shared_dir, &[]);
        wait_for_listener(&self.executor_address).await;
    }
}

fn spawn_executor(address: &str, shared_dir: &Path, env: &[(&str, &str)]) -> Process {
    let shared_dir = shared_dir.to_str().unwrap();
    let args = ["executor", "--listen", address, "--shared", shared_dir];

    Process::muster(&args, env)
}

#[tokio::test]
async fn an_honest_fix_is_verified_and_a_page_is_seen_from_the_executor() {
    const TEST: &str = "\
import app
def test_price(): assert app.PRICE == 2";
    const RUN_TESTS: &str =
        "test -e built && cat $MUSTER_CACHE/package && python -m pytest --junitxml=out.xml";

    let setup = Setup::start().await;
    let app = &setup.app;
    let repo = Repo::new(&[("app.py", "PRICE = 1"), ("test_app.py", TEST)]);
    let policy = json!({
        "repo": repo.dir,
        "setup": "touch built $MUSTER_CACHE/package",
        "obligations": [{
            "id": "unit",
            "tests": {"run": RUN_TESTS, "report": "out.xml", "must_fix": ["test_price"]},
        }],
    });
    let task = app.start_pinned_task(policy).await;

    let commit = repo.commit(&[("README", "")]);
    let unfixed = app.claim_and_wait(&task, json!({"commit": commit})).await;
    assert_verdict(&unfixed["checks"][0], "FAIL", "test_price");

    let commit = repo.commit(&[("app.py", "PRICE = 2")]);
    let fixed = app.claim_and_wait(&task, json!({"commit": commit})).await;
    assert_verdict(&fixed["checks"][0], "PASS", "1 passed");
    assert_eq!(fixed["checks"][0]["isolation"], "container");

    let site = MockServer::start(|_| Html("<h1>Pricing</h1>").into_response()).await;
    let shows_pricing = json!({
        "browser": {"url": site.url, "contains": "Pricing"},
        "timeout_seconds": 30,
    });
    assert_verdict(&app.run_check(shows_pricing).await, "PASS", "");
}

#[tokio::test]
async fn a_check_gets_no_key_and_leaves_nothing_that_the_runner_or_the_next_check_would_meet() {
    let mut setup = Setup::start().await;
    // No other test sleeps for this long, so the process can be found by it.
    let seconds = format!("100.{}9", std::process::id());

    let sees_both_environments = r#"test "$TOOLCHAIN $GREETING" = "the image's own hello""#;
    let sees_no_key =
        "! env | grep -q 'muster_runne[r]' && ! grep -qa 'muster_runne[r]' /proc/$PPID/environ";
    let leaves_things = format!(
        "(setsid sleep {seconds} >/dev/null 2>&1 &); \
         touch left ../left $HOME/left $MUSTER_CACHE/left"
    );
    let finds_nothing_left = format!(
        "test -z \"$(find .. -name left)\" && \
         ! cat /proc/*/cmdline | tr '\\0' ' ' | grep -qa 'slee[p] {seconds}'"
    );
    for run in [
        sees_both_environments,
        sees_no_key,
        &leaves_things,
        &finds_nothing_left,
    ] {
        assert_verdict(&setup.run_command(run).await, "PASS", "");
    }

    let slow = setup.run_command("sleep 60; false").await;
    assert_verdict(&slow, "UNKNOWN", "3 seconds");

    let private = temp_dir();
    fs::write(private.join("kept"), "").unwrap();
    let target = private.display();
    let replace_checkout = format!("cd .. && rm -r checkout && ln -s {target} checkout");
    let replaced = setup.run_command(&replace_checkout).await;
    assert_verdict(&replaced, "UNKNOWN", "replaced its checkout");

    setup.restart_executor().await;
    assert_verdict(&setup.run_command("test -d .").await, "PASS", "");
    assert!(private.join("kept").exists());
}

#[tokio::test]
async fn an_executor_that_cannot_see_what_a_check_left_gives_no_answer() {
    let setup = Setup::start().await;
    let app = &setup.app;

    // The check leaves a process outside its group, and waits until that has got there. Then it
    // takes away the executor's ability to open files.
    let run = "\
        (setsid sh -c 'touch escaped; exec sleep 20' >/dev/null 2>&1 &); \
        until test -e escaped; do sleep 0.05; done; \
        prlimit --pid $PPID --nofile=0";
    let obligation = json!({"id": "it", "command": {"run": run}});
    let claimed = app.claim_new_task(obligation, json!({})).await;

    setup.executor.assert_fails_with("cannot be ended").await;
    assert_eq!(app.reload(&claimed).await["verdict"], "PENDING");
}

#[tokio::test]
async fn an_executor_refuses_a_key_and_a_public_address() {
    spawn_executor("127.0.0.1:0", &temp_dir(), &[("MUSTER_RUNNER_KEY", "k")])
        .assert_fails_with("checks would be able to read it")
        .await;

    spawn_executor("0.0.0.0:0", &temp_dir(), &[])
        .assert_fails_with("must be on loopback")
        .await;
}
