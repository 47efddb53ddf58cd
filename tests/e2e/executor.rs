//! A runner whose checks run in an executor, as two processes.

use std::path::PathBuf;

use axum::response::{Html, IntoResponse};

use crate::support::*;

struct Pair {
    court: Court,
    address: String,
    shared: PathBuf,
    executor: Process,
    _runner: Process,
}

fn executor(address: &str, shared: &std::path::Path, env: &[(&str, &str)]) -> Process {
    Process::spawn(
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
    let (court, address, shared) = (Court::up().await, spare_address(), scratch_dir());
    let executor = executor(
        &address,
        &shared,
        &[
            ("PATH", &path_with_pytest()),
            ("TOOLCHAIN", "the image's own"),
        ],
    );
    let config = "local_repos = true\nenv = { GREETING = \"hello\" }";
    let runner = court.worker(
        &court.runner.key,
        config,
        &["--executor", &address],
        &[("MUSTER_OUTBOUND_ALLOW", "127.0.0.1")],
    );
    Pair {
        court,
        address,
        shared,
        executor,
        _runner: runner,
    }
}

#[tokio::test]
async fn an_honest_fix_is_verified_and_a_page_is_seen_from_the_executor() {
    let Pair { court, .. } = &pair().await;
    let repo = Repo::new(&[
        ("app.py", "PRICE = 1"),
        (
            "test_app.py",
            "import app\ndef test_price(): assert app.PRICE == 2",
        ),
    ]);
    let tests = json!({"run": "test -e built && cat $MUSTER_CACHE/package && python -m pytest --junitxml=out.xml", "report": "out.xml", "must_fix": ["test_price"]});
    let policy = json!({"repo": repo.dir, "setup": "touch built $MUSTER_CACHE/package", "obligations": [{"id": "unit", "tests": tests}]});
    let task = court.pinned(policy).await;
    came_to(
        &court
            .verified(&task, json!({"commit": repo.commit(&[("README", "")])}))
            .await["checks"][0],
        "FAIL",
        "test_price",
    );
    let fixed = court
        .verified(
            &task,
            json!({"commit": repo.commit(&[("app.py", "PRICE = 2")])}),
        )
        .await;
    came_to(&fixed["checks"][0], "PASS", "1 passed");
    assert_eq!(fixed["checks"][0]["isolation"], "container");

    let site = Site::answering(|_| Html("<h1>Pricing</h1>").into_response()).await;
    came_to(
        &court
            .checked(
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
    let (court, nap) = (&pair.court, format!("100.{}9", std::process::id()));
    let check = async |run: &str| {
        court
            .checked(json!({"command": {"run": run}, "timeout_seconds": 3}))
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
        came_to(&check(run).await, "PASS", "");
    }
    came_to(&check("sleep 60; false").await, "UNKNOWN", "3 seconds");
    let private = scratch_dir();
    std::fs::write(private.join("kept"), "").unwrap();
    came_to(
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
    pair.executor.ended().await;
    pair.executor = executor(&pair.address, &pair.shared, &[]);
    listening(&pair.address).await;
    came_to(&check("test -d .").await, "PASS", "");
    assert!(private.join("kept").exists());
}

#[tokio::test]
async fn an_executor_that_cannot_see_what_a_check_left_gives_no_answer() {
    let pair = pair().await;
    let run = "(setsid sleep 20 >/dev/null 2>&1 &); prlimit --pid $PPID --nofile=0";
    let claimed = pair
        .court
        .claimed(json!({"id": "it", "command": {"run": run}}), json!({}))
        .await;
    assert!(!pair.executor.ended().await.success());
    assert!(
        pair.executor.output().contains("cannot be ended"),
        "{}",
        pair.executor.output()
    );
    let shown = pair
        .court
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
        let refused = executor(address, &scratch_dir(), env);
        assert!(
            !refused.ended().await.success() && refused.output().contains(complaint),
            "{}",
            refused.output()
        );
    }
}
