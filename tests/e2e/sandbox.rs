//! What a hostile or broken check can do, and what becomes of a runner that dies.

use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::temp_path,
    fixtures::finding,
    json::{pluck, text, with_fields},
    mock_server::MockServer,
    reply::assert_verdict,
    repo::Repo,
    time::eventually,
};
use serde_json::{Value, json};

fn command(run: &str) -> Value {
    json!({"command": {"run": run}, "timeout_seconds": 5})
}

/// Whether a process on this machine is sleeping for exactly so long.
fn is_sleeping(seconds: &str) -> bool {
    let command_lines = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.ok()?.path().join("cmdline")).ok());
    command_lines
        .into_iter()
        .any(|line| line == format!("sleep\0{seconds}\0").as_bytes())
}

/// A length of sleep that no other test uses.
fn mark(test: u8) -> String {
    format!("100.{}{test}", std::process::id())
}

#[tokio::test]
async fn a_check_that_hangs_floods_or_swells_ends_at_its_cap_and_accuses_nobody() {
    let (app, nap) = (
        TestApp::with_runner(
            "[limits]\nmemory_mb = 100\noutput_mb = 2\nprocesses = 20\nfile_mb = 1",
        )
        .await,
        mark(1),
    );
    let capped = [
        (format!("trap '' TERM; sleep {nap}; false"), "5 seconds"),
        ("yes".into(), "2 MB of output"),
        (
            "python -c 'import time; held = b\"x\" * 200_000_000; time.sleep(9)'".into(),
            "100 MB of memory",
        ),
        (
            format!("for n in $(seq 30); do sleep {nap} & done; wait"),
            "20 processes",
        ),
        (
            "dd if=/dev/zero of=big bs=1M count=3".into(),
            "size of a file",
        ),
        ("no-such-linter".into(), "not found"),
    ];
    let started = Instant::now();
    for (check, (_, words)) in join_all(capped.iter().map(|(run, _)| app.run_check(command(run))))
        .await
        .iter()
        .zip(&capped)
    {
        assert_verdict(check, "UNKNOWN", words);
    }
    assert_verdict(
        &app.run_check(command(&format!(
            "setsid sleep {nap} & nohup sleep {nap} & test -d ."
        )))
        .await,
        "PASS",
        "",
    );
    assert!(started.elapsed() < Duration::from_secs(60) && !is_sleeping(&nap));

    let long = app.run_check(command("seq 100000; false")).await;
    let task = &app.person.get("/tasks?page_size=1").await["tasks"][0];
    let verification = app
        .person
        .get(&format!("/tasks/{}", text(&task["task_id"])))
        .await["verifications"][0]
        .take();
    let path = format!(
        "/verifications/{}/evidence/{}",
        text(&verification["verification_id"]),
        text(&long["evidence"][0]["sha256"])
    );
    let whole =
        muster_common::auth::hash(&(1..=100_000).map(|n| format!("{n}\n")).collect::<String>());
    let kept = app.person.get(&path).await["content"].take();
    assert!(
        text(&kept).len() < 263_000
            && ["\n1\n2\n", "\n100000\n", &hex::encode(whole)]
                .iter()
                .all(|part| text(&kept).contains(part))
    );
}

#[tokio::test]
async fn a_check_sees_no_key_data_working_tree_or_network_and_leaves_nothing_for_the_next() {
    let (repo, site) = (
        Repo::new(&[("file", "")]),
        MockServer::start(|_| "hello".into_response()).await,
    );
    // Even an operator's careless mount of everything near them does not show them.
    let app = TestApp::with_runner(&format!("mounts = [{:?}]", repo.dir)).await;
    let (data, fetch) = (
        app.muster.setting("MUSTER_DATA_DIR"),
        format!(
            "python -c 'import urllib.request as r; r.urlopen(\"{}\")'",
            site.url
        ),
    );
    let probes = [
        "! env | grep -q 'muster_runne[r]'".to_owned(),
        "! cat /proc/*/environ 2>/dev/null | grep -qa 'muster_runne[r]'".into(),
        format!("! test -e {data}"),
        format!("! test -e {}/file", repo.dir.display()),
        "test $(id -u) != 0 && ! touch /usr/x && ! touch /x && ! touch $MUSTER_CACHE/x".into(),
        format!("! {fetch}"),
        "touch left $HOME/left && rm file".into(),
        "test -e file && ! test -e left && ! test -e $HOME/left".into(),
    ];
    let obligations = probes
        .iter()
        .enumerate()
        .map(|(id, run)| with_fields(command(run), json!({"id": id})));
    let online = json!({"id": "online", "command": {"run": fetch, "network": true}});
    let task = app
        .start_pinned_task(
            json!({"repo": repo.dir, "obligations": Vec::from_iter(obligations.chain([online]))}),
        )
        .await;
    let found = app
        .claim_and_wait(&task, json!({"commit": repo.commit(&[])}))
        .await;
    found["checks"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|check| assert_verdict(check, "PASS", ""));
    assert_eq!(site.requests().len(), 1);
}

#[tokio::test]
async fn only_a_baselines_setup_fills_the_shared_cache() {
    let app = TestApp::with_runner("").await;
    let run = "test \"$(cat $MUSTER_CACHE/*)\" = honest && echo '<testsuite><testcase name=\"t\"/></testsuite>' > out.xml";
    let repo = Repo::new(&[("setup.sh", "echo honest > $MUSTER_CACHE/package")]);
    let policy = json!({"repo": repo.dir, "setup": "sh setup.sh", "obligations": [{"id": "t", "tests": {"run": run, "report": "*.xml"}}]});
    let task = app.start_pinned_task(policy).await;
    let with_setup = async |script| {
        app.claim_and_wait(
            &task,
            json!({"commit": repo.commit(&[("setup.sh", script)])}),
        )
        .await["checks"][0]
            .take()
    };
    assert_verdict(
        &with_setup("echo poison > $MUSTER_CACHE/package").await,
        "FAIL",
        "no report",
    );
    assert_verdict(
        &with_setup("# it is in the cache already").await,
        "PASS",
        "1 passed",
    );
    assert_verdict(&with_setup("exit 7").await, "UNKNOWN", "setup failed");
}

#[tokio::test]
async fn a_runner_killed_mid_job_loses_no_job_and_leaves_no_process() {
    let (gate, nap) = (temp_path(), mark(2));
    std::fs::create_dir(&gate).unwrap();
    let (app, config) = (
        TestApp::new(Muster::up_with(&[("MUSTER_LEASE_SECONDS", "3")]).await).await,
        format!("mounts = [{gate:?}]"),
    );
    let slow = json!({"id": "slow", "command": {"run": format!("test -e {0}/open || sleep {nap} && test -d {0}", gate.display())}});
    let task = app
        .start_task(json!({"obligations": [with_fields(command("test -d ."), json!({"id": "quick"})), slow]}))
        .await;
    let (claimed, doomed) = (
        app.claim(&task, json!({})).await,
        app.spawn_runner(&app.runner.key, &config, &[], &[]),
    );
    eventually("the check is running", async || {
        is_sleeping(&nap).then_some(())
    })
    .await;
    drop(doomed);
    eventually("the check has ended with its runner", async || {
        (!is_sleeping(&nap)).then_some(())
    })
    .await;

    // A holder that goes quiet is taken over in its turn, and its word is then refused.
    let stale = app
        .runner
        .ok("POST /jobs/lease", json!({"wait_seconds": 30}))
        .await["job"]
        .take();
    assert_eq!(stale["obligation_ids"], json!(["slow"]));
    let _successor = app.spawn_runner(&app.runner.key, &config, &[], &[]);
    eventually("the check is running again", async || {
        is_sleeping(&nap).then_some(())
    })
    .await;
    let late = json!({"lease": stale["lease"], "boundary": "b", "findings": [finding("slow", "violated")]});
    app.runner
        .call("POST /jobs/report", late)
        .await
        .assert_refused(409, "lease_lost");

    // That was the third attempt.
    drop(_successor);
    std::fs::write(gate.join("open"), "").unwrap();
    let _last = app.spawn_runner(&app.runner.key, &config, &[], &[]);
    let given_up = app.wait_for_checks(&claimed).await;
    assert_verdict(
        &given_up["checks"][1],
        "UNKNOWN",
        "stopped before it finished",
    );
    assert_eq!(pluck(&given_up["checks"], "finding_count"), [1, 1]);
    assert_eq!(
        app.claim_and_wait(&task, json!({})).await["standing"],
        "verified"
    );
}

#[tokio::test]
async fn another_runner_finishes_the_job_of_one_that_died() {
    let app = TestApp::new(Muster::up_with(&[("MUSTER_LEASE_SECONDS", "2")]).await).await;
    let claimed = app
        .claim_new_task(
            with_fields(command("test -d ."), json!({"id": "it"})),
            json!({}),
        )
        .await;
    assert!(app.runner.ok("POST /jobs/lease", json!({})).await["job"].is_object());
    let _successor = app.spawn_runner(&app.runner.key, "", &[], &[]);
    assert_eq!(app.wait_for_checks(&claimed).await["verdict"], "PASS");
}

#[tokio::test]
async fn a_broken_attempt_that_is_reported_twice_is_recorded_once() {
    let app = TestApp::up().await;
    let claimed = app
        .claim_new_task(
            with_fields(command("test -d ."), json!({"id": "it"})),
            json!({}),
        )
        .await;
    let lease = app.runner.ok("POST /jobs/lease", json!({})).await["job"]["lease"].take();
    let findings = [with_fields(
        finding("it", "inconclusive"),
        json!({"detail": "the disk is full"}),
    )];
    for _ in 0..2 {
        app.runner
            .ok(
                "POST /jobs/report",
                json!({"lease": lease, "broken": true, "findings": findings}),
            )
            .await;
    }
    let shown = app
        .agent
        .get(&format!(
            "/verifications/{}",
            text(&claimed["verification_id"])
        ))
        .await;
    assert_eq!(shown["broken_attempts"], json!(["the disk is full"]));
}

#[tokio::test]
async fn without_bubblewrap_a_runner_needs_leave_and_says_so_in_the_receipt() {
    let (app, bare) = (TestApp::up().await, temp_path());
    std::fs::create_dir(&bare).unwrap();
    for tool in ["cp", "chown", "git"] {
        let found = std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .map(|dir| dir.join(tool))
            .find(|path| path.exists());
        std::os::unix::fs::symlink(found.unwrap(), bare.join(tool)).unwrap();
    }
    let env = [("PATH", bare.to_str().unwrap())];
    let refusing = app.spawn_runner(&app.runner.key, "", &[], &env);
    assert!(
        !refusing.wait().await.success() && refusing.output().contains("allow_unsandboxed"),
        "{}",
        refusing.output()
    );

    let allowed = app.spawn_runner(&app.runner.key, "allow_unsandboxed = true", &[], &env);
    let check = app
        .run_check(command("test -z \"$MUSTER_RUNNER_KEY\""))
        .await;
    assert!(
        check["verdict"] == "PASS"
            && check["isolation"] == "process"
            && allowed.output().contains("WITHOUT A SANDBOX"),
        "{check}"
    );

    // Rail 3: this test and that runner share a host, a user and a session.
    let task = app
        .start_task(
            json!({"obligations": [with_fields(command("test -d ."), json!({"id": "it"}))]}),
        )
        .await;
    assert_verdict(
        &app.claim_and_wait(&task, json!({"boundary": muster_runner::boundary()}))
            .await["checks"][0],
        "UNKNOWN",
        "rail_3",
    );

    let up = TestApp::new(Muster::up_with(&[("MUSTER_START_RUNNER", "true"), env[0]]).await).await;
    let task = up
        .start_task(
            json!({"obligations": [with_fields(command("test -d ."), json!({"id": "it"}))]}),
        )
        .await;
    let apart = up
        .claim_and_wait(&task, json!({"boundary": muster_runner::boundary()}))
        .await;
    assert_eq!(
        json!([apart["verdict"], apart["checks"][0]["isolation"]]),
        json!(["PASS", "process"])
    );

    // Nor does a runner of its own read this machine's disk unless it is told that it may.
    let task = app
        .person
        .ok(
            "POST /tasks",
            json!({"title": "t", "repo": Repo::new(&[]).dir}),
        )
        .await;
    let problem = async || {
        app.person
            .get(&format!("/tasks/{}", text(&task["task_id"])))
            .await["baseline"]["problem"]
            .as_str()
            .map(String::from)
    };
    assert!(
        eventually("the capture has failed", problem)
            .await
            .contains("own disk")
    );
}
