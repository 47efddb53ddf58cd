//! What an agent may choose of a template's task, and what a template may hold.

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    fixtures::{external, finding},
    json::{pluck, text, with_fields},
};
use serde_json::{Value, json};

const PUT: &str = "PUT /templates/shop";
const OPEN: &str = "POST /templates/shop/tasks";

fn template() -> Value {
    json!({
        "title": "Keep it green",
        "repo": "/srv/shop",
        "ref": "a".repeat(40),
        "obligations": [external("ci")],
    })
}

fn path_of(subject: &Value) -> String {
    format!("/tasks/{}", text(&subject["task_id"]))
}

#[tokio::test]
async fn a_template_holds_nothing_that_is_about_one_piece_of_work() {
    let app = TestApp::up().await;
    let rise = json!({"connection": "db", "query": "select n from t", "increases_by": 1});

    let faults = [
        ("suite", json!({"suite": "nightly"})),
        ("held_out", json!({"held_out": true})),
        ("ref", json!({"ref": "main"})),
        ("template", json!({"template": "other"})),
        (
            "sealed_files",
            json!({"sealed_files": [{"path": "a", "content": ""}]}),
        ),
        (
            "obligations[0].attests",
            json!({"obligations": [with_fields(external("ci"), json!({"attests": "release"}))]}),
        ),
        (
            "obligations[0].sql.increases_by",
            json!({"obligations": [{"id": "a", "sql": rise}]}),
        ),
    ];
    for (field, more) in faults {
        let refusal = app.person.call(PUT, with_fields(template(), more)).await;
        assert_eq!(refusal.invalid_fields(), [field]);
    }
}

#[tokio::test]
async fn an_agent_chooses_only_a_title_and_a_description() {
    let app = TestApp::up().await;
    let stored = app.person.ok(PUT, template()).await;

    for field in ["ref", "repo", "setup", "obligations"] {
        let refusal = app.agent.call(OPEN, json!({field: "mine"})).await;
        assert_eq!(refusal.invalid_fields(), [field]);
    }

    let task = app
        .agent
        .ok(OPEN, json!({"title": "Refunds", "description": "All."}))
        .await;
    assert_eq!(task["title"], "Refunds");
    assert_eq!(task["obligations"], stored["obligations"]);
    assert_eq!(task["baseline"]["commit"], stored["ref"]);

    let recapture = format!("POST {}/baseline", path_of(&task));
    app.agent
        .call(&recapture, json!({}))
        .await
        .assert_refused(403, "permission_denied");

    let take_trial = format!("POST /tasks/{}/take", text(&stored["trial_task_id"]));
    assert_eq!(app.agent.call(&take_trial, json!({})).await.status, 403);
    assert_eq!(
        pluck(&app.person.get("/tasks").await["tasks"], "title"),
        ["Refunds"]
    );
}

#[tokio::test]
async fn opening_again_gives_the_same_agents_task_for_that_branch() {
    let app = TestApp::up().await;
    app.person.ok(PUT, template()).await;

    let opened = join_all((0..8).map(|_| app.agent.ok(OPEN, json!({"branch": "a"})))).await;
    let task_id = &opened[0]["task_id"];
    assert!(opened.iter().all(|task| task["task_id"] == *task_id));
    assert_eq!(
        opened.iter().filter(|task| task["created"] == true).count(),
        1
    );

    let other_agent = app.muster.agent().await;
    assert_ne!(
        app.agent.ok(OPEN, json!({"branch": "b"})).await["task_id"],
        *task_id
    );
    assert_ne!(
        other_agent.ok(OPEN, json!({"branch": "a"})).await["task_id"],
        *task_id
    );

    // Giving it back is no way to a fresh one.
    app.agent
        .ok(&format!("POST {}/release", path_of(&opened[0])), json!({}))
        .await;
    assert_eq!(
        app.agent.ok(OPEN, json!({"branch": "a"})).await["task_id"],
        *task_id
    );
}

#[tokio::test]
async fn a_task_takes_no_claim_under_a_policy_that_has_been_replaced() {
    let app = TestApp::up().await;
    app.person.ok(PUT, template()).await;
    let old = app.agent.ok(OPEN, json!({})).await;

    app.person.ok(PUT, template()).await;
    assert_eq!(
        app.agent.ok(OPEN, json!({})).await["task_id"],
        old["task_id"]
    );

    let stricter = json!({"obligations": [external("ci"), external("audit")]});
    app.person.ok(PUT, with_fields(template(), stricter)).await;

    let claim = json!({"commit": "b".repeat(40)});
    let refusal = app
        .agent
        .call(&format!("POST {}/claims", path_of(&old)), claim)
        .await;
    refusal.assert_refused(409, "template_changed");
    assert_eq!(
        pluck(&app.agent.ok(OPEN, json!({})).await["obligations"], "id"),
        ["ci", "audit"]
    );

    app.person.ok("DELETE /templates/shop", Value::Null).await;
    app.agent
        .call(OPEN, json!({}))
        .await
        .assert_refused(404, "not_found");
}

#[tokio::test]
async fn a_task_that_is_given_back_keeps_its_claims() {
    let app = TestApp::up().await;
    let task = app
        .start_task(json!({"obligations": [external("ci")]}))
        .await;
    let release = format!("POST {task}/release");
    for _ in 0..3 {
        let claimed = app.claim(&task, json!({})).await;
        app.runner
            .post_finding(&claimed, finding("ci", "violated"))
            .await;
    }

    let next_agent = app.muster.agent().await;
    assert_eq!(next_agent.call(&release, json!({})).await.status, 403);
    let released = app.agent.ok(&release, json!({"reason": "Too hard."})).await;
    assert_eq!(released["standing"], "open");
    assert_eq!(released["releases"][0]["agent_id"], app.agent.id);

    let listed = next_agent.get("/tasks?standing=open").await;
    assert_eq!(listed["tasks"][0]["task_id"], released["task_id"]);
    next_agent.ok(&format!("POST {task}/take"), json!({})).await;
    let claimed = next_agent
        .ok(&format!("POST {task}/claims"), json!({}))
        .await;
    let passed = app
        .runner
        .post_finding(&claimed, finding("ci", "holds"))
        .await;

    assert_eq!(passed["standing"], "needs_decision");
    app.muster.assert_log_intact().await;
}

#[tokio::test]
async fn a_mismatch_cannot_be_given_back() {
    let app = TestApp::up().await;
    let claimed = app
        .claim_new_task(external("ci"), json!({"ci": true}))
        .await;
    app.runner
        .post_finding(&claimed, finding("ci", "violated"))
        .await;

    let refusal = app
        .agent
        .call(&format!("POST {}/release", path_of(&claimed)), json!({}))
        .await;

    refusal.assert_refused(409, "mismatch_open");
}
