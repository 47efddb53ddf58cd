//! `muster task new` tries the baseline, and tells the owner what it saw.

use muster_test_support::{
    app::TestApp,
    files::json_file,
    json::text,
    repo::Repo,
    terminal::{SUCCESS, Terminal},
    time::wait_until,
    workday::{Workday, assert_has},
};
use serde_json::{Value, json};

const TESTS: (&str, &str) = (
    "test_shop.py",
    "\
def test_total():
    assert 2 - 3 == 5

def test_refund():
    pass
",
);

fn policy(must_fix: &[&str]) -> Value {
    let run = "python -m pytest --junitxml=out.xml";
    let tests = json!({"run": run, "report": "out.xml", "must_fix": must_fix});
    let lint = json!({"run": "test -e LICENCE"});
    json!({"obligations": [{"id": "unit", "tests": tests}, {"id": "lint", "command": lint}]})
}

#[tokio::test]
async fn a_name_that_does_not_fail_is_told_with_the_nearest() {
    let day = Workday::new(&[TESTS]).await;

    let tried = day.start(policy(&["test_totl", "test_refund"])).await;

    assert_has(
        &tried,
        &[
            "unit  1 pass, 1 fail, 0 are skipped. These must be fixed, unless",
            "at test_shop.py:2",
            "\"test_totl\" in must_fix is no test",
            "The nearest names: test_shop.test_total",
            "\"test_refund\" in must_fix does not fail",
            "lint  It fails, so the work must mend that",
        ],
    );
}

#[tokio::test]
async fn a_failed_setup_is_told_and_changes_neither_the_exit_status_nor_the_other_fields() {
    let day = Workday::new(&[TESTS]).await;
    let mut policy = policy(&[]);
    policy["setup"] = "echo no compiler; exit 3".into();
    let file = day.task_file(policy);
    let create = async |flags: &str| -> Value {
        let line = format!("muster task new {file} --json{flags}");
        let output = day.terminal.run(&line, SUCCESS).await;
        serde_json::from_str(output.lines().last().unwrap()).unwrap()
    };

    let tried = create("").await;
    let untried = create(" --no-wait").await;

    assert_eq!(
        tried["trial"]["problem"],
        "the task's setup failed: it exited with 3"
    );
    assert_has(text(&tried["trial"]["output"]), &["no compiler"]);
    assert_eq!(untried["trial"], Value::Null);
    for field in ["standing", "standing_reason", "baseline", "policy_sha256"] {
        assert_eq!(tried[field], untried[field], "{field}");
    }
}

/// Plays the runner that pins the oldest waiting baseline.
async fn pin_next(app: &TestApp) {
    let leased = app
        .runner
        .ok("POST /jobs/lease", json!({"wait_seconds": 30}))
        .await;
    let report = json!({"lease": leased["job"]["lease"], "baseline": {"commit": "c0ffee"}});
    app.runner.ok("POST /jobs/report", report).await;
}

#[tokio::test]
async fn the_owner_sees_the_place_in_the_queue_and_each_step() {
    let app = TestApp::up().await;
    let repo = Repo::new(&[]);
    let mut policy = policy(&[]);
    policy["repo"] = json!(repo.dir);
    app.create_task("earlier", policy.clone()).await;

    policy["title"] = "later".into();
    let file = json_file(&policy);
    let new = Terminal::new(&app, &repo).spawn(&["task", "new", &file]);
    let sees = async |words: &str| wait_until(words, async || new.output().contains(words)).await;
    sees("number 2 in the queue, with 0 running").await;

    pin_next(&app).await;
    pin_next(&app).await;
    let leased = app
        .runner
        .ok("POST /jobs/lease", json!({"wait_seconds": 30}))
        .await;
    let lease = &leased["job"]["lease"];
    assert_eq!(leased["job"]["trial"], true);

    let step = json!({"lease": lease, "trial": {"step": "running the setup"}});
    app.runner.ok("POST /jobs/report", step).await;
    sees("Trying the baseline: running the setup").await;

    // A runner of an earlier release takes the job for a pin, which must not move the baseline.
    let pin = json!({"lease": lease, "baseline": {"commit": "decade"}, "done": true});
    app.runner.ok("POST /jobs/report", pin).await;
    assert!(new.wait().await.success());
    assert_has(
        &new.output(),
        &["Baseline: c0ffee", "cannot try a baseline; upgrade it"],
    );
}

#[tokio::test]
async fn a_claim_takes_the_place_of_a_trial() {
    let app = TestApp::up().await;
    let mut policy = policy(&[]);
    policy["repo"] = "/srv/shop".into();
    let task = app.create_task("fix it", policy).await;
    let try_it = async || {
        app.person
            .call(&format!("POST {task}/trial"), json!({}))
            .await
    };

    try_it().await.assert_refused(409, "baseline_pending");
    pin_next(&app).await;
    assert_eq!(try_it().await.body["trial"]["ended"], false);

    let commit = "d".repeat(40);
    app.agent.ok(&format!("POST {task}/take"), json!({})).await;
    app.agent
        .ok(&format!("POST {task}/claims"), json!({"commit": commit}))
        .await;

    assert_eq!(app.person.get(&task).await["trial"], Value::Null);
    try_it().await.assert_refused(409, "already_claimed");
    let leased = app.runner.ok("POST /jobs/lease", json!({})).await;
    assert_eq!(leased["job"]["claim"]["commit"], commit);
}
