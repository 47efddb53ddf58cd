//! A runner whose checks run in an executor, as two processes.

use std::path::PathBuf;

use axum::response::{Html, IntoResponse};
use muster_test_support::{
    app::TestApp,
    files::temp_dir,
    http::{spare_address, wait_for_listener},
    json::text,
    mock_server::MockServer,
    process::Process,
    reply::assert_verdict,
    repo::Repo,
    tools::path_with_pytest,
};
use serde_json::json;

struct Pair {
    app: TestApp,
    address: String,
    shared: PathBuf,
    executor: Process,
    _runner: Process,
}

fn executor(address: &str, shared: &std::path::Path, env: &[(&str, &str)]) -> Process {
    Process::muster(
        &[
            "executor",
            "--listen",
            address,
            "--shared",
            shared.to_str().unwrap(),
        ],
        env,
    )
}

async fn pair() -> Pair {
    let (app, address, shared) = (TestApp::up().await, spare_address(), temp_dir());
    let executor = executor(
        &address,
        &shared,
        &[
            ("PATH", &path_with_pytest()),
            ("TOOLCHAIN", "the image's own"),
        ],
    );
    let config = "local_repos = true\nenv = { GREETING = \"hello\" }";
    let runner = app.spawn_runner(
        &app.runner.key,
        config,
        &["--executor", &address],
        &[("MUSTER_OUTBOUND_ALLOW", "127.0.0.1")],
    );
    Pair {
        app,
        address,
        shared,
        executor,
        _runner: runner,
    }
}

#[tokio::test]
async fn an_honest_fix_is_verified_and_a_page_is_seen_from_the_executor() {
    let Pair { app, .. } = &pair().await;
    let repo = Repo::new(&[
        ("app.py", "PRICE = 1"),
        (
            "test_app.py",
            "import app\ndef test_price(): assert app.PRICE == 2",
        ),
    ]);
    let tests = json!({"run": "test -e built && cat $MUSTER_CACHE/package && python -m pytest --junitxml=out.xml", "report": "out.xml", "must_fix": ["test_price"]});
    let policy = json!({"repo": repo.dir, "setup": "touch built $MUSTER_CACHE/package", "obligations": [{"id": "unit", "tests": tests}]});
    let task = app.start_pinned_task(policy).await;
    assert_verdict(
        &app.claim_and_wait(&task, json!({"commit": repo.commit(&[("README", "")])}))
            .await["checks"][0],
        "FAIL",
        "test_price",
    );
    let fixed = app
        .claim_and_wait(
            &task,
            json!({"commit": repo.commit(&[("app.py", "PRICE = 2")])}),
        )
        .await;
    assert_verdict(&fixed["checks"][0], "PASS", "1 passed");
    assert_eq!(fixed["checks"][0]["isolation"], "container");

    let site = MockServer::start(|_| Html("<h1>Pricing</h1>").into_response()).await;
    assert_verdict(
        &app.run_check(
            json!({"browser": {"url": site.url, "contains": "Pricing"}, "timeout_seconds": 30}),
        )
        .await,
        "PASS",
        "",
    );
}

#[tokio::test]
async fn a_check_gets_no_key_and_leaves_nothing_that_the_runner_or_the_next_check_would_meet() {
    let mut pair = pair().await;
    let (app, nap) = (&pair.app, format!("100.{}9", std::process::id()));
    let check = async |run: &str| {
        app.run_check(json!({"command": {"run": run}, "timeout_seconds": 3}))
            .await
    };
    for run in [
        r#"test "$TOOLCHAIN $GREETING" = "the image's own hello""#,
        "! env | grep -q 'muster_runne[r]' && ! grep -qa 'muster_runne[r]' /proc/$PPID/environ",
        &format!(
            "(setsid sleep {nap} >/dev/null 2>&1 &); touch left ../left $HOME/left $MUSTER_CACHE/left"
        ),
        &format!(
            "test -z \"$(find .. -name left)\" && ! cat /proc/*/cmdline | tr '\\0' ' ' | grep -qa 'slee[p] {nap}'"
        ),
    ] {
        assert_verdict(&check(run).await, "PASS", "");
    }
    assert_verdict(&check("sleep 60; false").await, "UNKNOWN", "3 seconds");
    let private = temp_dir();
    std::fs::write(private.join("kept"), "").unwrap();
    assert_verdict(
        &check(&format!(
            "cd .. && rm -r checkout && ln -s {} checkout",
            private.display()
        ))
        .await,
        "UNKNOWN",
        "replaced its checkout",
    );

    // The container is restarted, and the runner is not.
    pair.executor.signal(nix::sys::signal::Signal::SIGKILL);
    pair.executor.wait().await;
    pair.executor = executor(&pair.address, &pair.shared, &[]);
    wait_for_listener(&pair.address).await;
    assert_verdict(&check("test -d .").await, "PASS", "");
    assert!(private.join("kept").exists());
}

#[tokio::test]
async fn an_executor_that_cannot_see_what_a_check_left_gives_no_answer() {
    let pair = pair().await;
    let run = "(setsid sleep 20 >/dev/null 2>&1 &); prlimit --pid $PPID --nofile=0";
    let claimed = pair
        .app
        .claim_new_task(json!({"id": "it", "command": {"run": run}}), json!({}))
        .await;
    assert!(!pair.executor.wait().await.success());
    assert!(
        pair.executor.output().contains("cannot be ended"),
        "{}",
        pair.executor.output()
    );
    let shown = pair
        .app
        .agent
        .get(&format!(
            "/verifications/{}",
            text(&claimed["verification_id"])
        ))
        .await;
    assert_eq!(shown["verdict"], "PENDING");
}

#[tokio::test]
async fn an_executor_refuses_a_key_and_a_public_address() {
    for (address, env, complaint) in [
        (
            "127.0.0.1:0",
            &[("MUSTER_RUNNER_KEY", "k")][..],
            "checks would be able to read it",
        ),
        ("0.0.0.0:0", &[], "must be on loopback"),
    ] {
        let refused = executor(address, &temp_dir(), env);
        assert!(
            !refused.wait().await.success() && refused.output().contains(complaint),
            "{}",
            refused.output()
        );
    }
}
