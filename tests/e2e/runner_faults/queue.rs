//! Whose job goes next, and what those who wait are told.

use muster_test_support::{
    app::TestApp,
    client::Client,
    files::json_file,
    json::text,
    repo::Repo,
    terminal::{SUCCESS, Terminal},
    time::wait_until,
};
use serde_json::{Value, json};

fn policy(run: &str) -> Value {
    json!({"title": "t", "obligations": [{"id": "it", "command": {"run": run}}]})
}

/// Has `agent` take and claim a new task, and returns the verification.
async fn claim_as(app: &TestApp, agent: &Client, run: &str) -> Value {
    let task = app.create_task("t", policy(run)).await;
    agent.ok(&format!("POST {task}/take"), json!({})).await;
    agent.ok(&format!("POST {task}/claims"), json!({})).await
}

async fn lease(app: &TestApp) -> Value {
    app.runner.ok("POST /jobs/lease", json!({})).await["job"].take()
}

async fn place(app: &TestApp, claimed: &Value) -> Value {
    let path = format!("/verifications/{}", text(&claimed["verification_id"]));
    app.person.get(&path).await["queue"].take()
}

#[tokio::test]
async fn an_agent_with_fifty_claims_takes_turns_with_the_others() {
    let app = TestApp::up().await;
    let mut flood = Vec::new();
    for _ in 0..50 {
        flood.push(claim_as(&app, &app.agent, "test -d .").await);
    }
    assert_eq!(lease(&app).await["task_id"], flood[0]["task_id"]);

    let other = app.muster.agent().await;
    let first = claim_as(&app, &other, "test -d .").await;
    let second = claim_as(&app, &other, "test -d .").await;

    let next = json!({"ahead": 0, "running": 1, "no_runner": false});
    assert_eq!(place(&app, &first).await, next);
    assert_eq!(place(&app, &flood[49]).await["ahead"], 50);
    assert_eq!(place(&app, &flood[0]).await, Value::Null);
    for expected in [&first, &flood[1], &second, &flood[2], &flood[3]] {
        assert_eq!(lease(&app).await["task_id"], expected["task_id"]);
    }
}

#[tokio::test]
async fn a_baseline_is_pinned_while_every_job_is_busy_and_a_claim_is_told_its_place() {
    let app = TestApp::with_runner("").await;
    for _ in 0..2 {
        let slow = claim_as(&app, &app.agent, "sleep 300 && test -d .").await;
        wait_until("it has started", async || {
            place(&app, &slow).await.is_null()
        })
        .await;
    }

    let repo = Repo::new(&[]);
    let terminal = Terminal::new(&app, &repo);
    let mut task = policy("test -d .");
    task["repo"] = json!(repo.dir);
    let new = terminal.spawn(&["task", "new", "--no-wait", &json_file(&task)]);
    assert!(new.wait().await.success(), "{}", new.output());
    assert!(new.output().contains(&repo.git(&["rev-parse", "HEAD"])));

    terminal
        .run("muster task take --register me", SUCCESS)
        .await;
    repo.commit(&[]);
    let done = terminal.spawn(&["task", "done"]);
    wait_until("its place is shown", async || {
        done.output()
            .contains("number 1 in the queue, with 2 running…")
    })
    .await;
}

#[tokio::test]
async fn new_and_done_say_when_no_runner_is_alive() {
    let app = TestApp::up().await;
    let repo = Repo::new(&[]);
    let terminal = Terminal::new(&app, &repo);
    let mut task = policy("test -d .");

    let without_baseline = format!("muster task new {}", json_file(&task));
    terminal.run(&without_baseline, SUCCESS).await;
    terminal
        .run("muster task take --register me", SUCCESS)
        .await;
    let done = terminal.spawn(&["task", "done"]);
    let says_so = |output: String| output.contains("No runner is alive");
    wait_until("done says so", async || says_so(done.output())).await;

    task["repo"] = json!(repo.dir);
    let new = terminal.spawn(&["task", "new", &json_file(&task)]);
    wait_until("new says so", async || says_so(new.output())).await;
}

#[tokio::test]
async fn a_runner_that_asks_only_for_baselines_gets_no_claim_and_counts_as_alive() {
    let app = TestApp::up().await;
    let claimed = claim_as(&app, &app.agent, "test -d .").await;
    assert_eq!(place(&app, &claimed).await["no_runner"], true);

    let asked = json!({"only_baselines": true});
    let leased = app.runner.ok("POST /jobs/lease", asked).await;

    assert_eq!(leased["job"], Value::Null);
    assert_eq!(place(&app, &claimed).await["no_runner"], false);
}
