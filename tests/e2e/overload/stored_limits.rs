//! The limits on what a page, a task and a check hold: each at its edge, and one past it.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::TimeDelta;
use muster_test_support::{
    app::TestApp,
    fixtures::{external, finding},
    json::{text, with_fields},
    time::ago,
};
use serde_json::{Value, json};

const CREATE_TASK: &str = "POST /tasks";

async fn capped_app() -> TestApp {
    let app = TestApp::up().await;
    app.muster.cap_memory();
    app
}

#[track_caller]
fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[tokio::test]
async fn a_full_page_leaves_the_next_entry_to_the_next_page() {
    let app = capped_app().await;

    history_pages_hold_1000_events(&app).await;
    inbox_pages_hold_100_agents(&app).await;
    pages_with_latest_hold_20_tasks(&app).await;
}

async fn history_pages_hold_1000_events(app: &TestApp) {
    let events = (1..=1001)
        .rev()
        .map(|day| json!({"at": ago(TimeDelta::days(day)), "goals": {}}));
    let agent = app.muster.agent_with_history(events.collect()).await;

    let path = format!("/agents/{}/history?page_size=1000", agent.id);
    assert_one_is_left_over(app, &path, "events", 1000).await;

    let too_large = "GET /agents/me/history?page_size=1001";
    let refusal = agent.call(too_large, Value::Null).await;
    assert_eq!(refusal.invalid_fields(), ["page_size"]);
}

async fn inbox_pages_hold_100_agents(app: &TestApp) {
    let blockers = json!({
        "asked": 1,
        "cleared": 0,
        "open_now": 1,
        "open_asks": [{"age_hours": 1, "summary": "a password"}],
    });
    for _ in 0..101 {
        let agent = app.muster.agent().await;
        agent.check_in(json!({"owner_blockers": blockers})).await;
    }

    assert_one_is_left_over(app, "/inbox?page_size=100", "entries", 100).await;

    let too_large = "GET /inbox?page_size=101";
    let refusal = app.person.call(too_large, Value::Null).await;
    assert_eq!(refusal.invalid_fields(), ["page_size"]);
}

async fn pages_with_latest_hold_20_tasks(app: &TestApp) {
    for _ in 0..21 {
        app.claim_new_task(external("ci"), json!({})).await;
    }

    let path = "/tasks?with_latest=true&page_size=1000";
    assert_one_is_left_over(app, path, "tasks", 20).await;
}

/// Asserts that the first page of `list` holds `size` entries, and that the second holds the last.
async fn assert_one_is_left_over(app: &TestApp, path: &str, list: &str, size: usize) {
    let first = app.person.get(path).await;
    assert_eq!(count(&first[list]), size, "{path}");

    let token = text(&first["next_page_token"]);
    let second = app.person.get(&format!("{path}&page_token={token}")).await;
    assert_eq!(count(&second[list]), 1, "{path}");
    assert_eq!(second["next_page_token"], "", "{path}");
}

#[tokio::test]
async fn a_task_is_created_at_each_limit_and_not_past_it() {
    struct Edge {
        field: &'static str,
        at: Value,
        past: Value,
    }

    let app = capped_app().await;
    let edges = [
        Edge {
            field: "obligations",
            at: task_with_obligations(50),
            past: task_with_obligations(51),
        },
        Edge {
            field: "sealed_files",
            at: task_with_sealed_files(&[1; 200]),
            past: task_with_sealed_files(&[1; 201]),
        },
        Edge {
            field: "sealed_files",
            at: task_with_sealed_files(&[1 << 20, 1 << 20]),
            past: task_with_sealed_files(&[1 << 20, 1 << 20, 1]),
        },
    ];

    for (created, edge) in edges.into_iter().enumerate() {
        let refusal = app.person.call(CREATE_TASK, edge.past).await;
        assert_eq!(refusal.invalid_fields(), [edge.field]);
        assert_eq!(app.person.list_all("/tasks", "tasks").await.len(), created);

        app.person.ok(CREATE_TASK, edge.at).await;
    }
}

fn task_with_obligations(count: usize) -> Value {
    let obligations: Value = (0..count).map(|id| external(&id.to_string())).collect();
    json!({"title": "t", "obligations": obligations})
}

/// A task with one sealed file of each of these sizes, in bytes.
fn task_with_sealed_files(sizes: &[usize]) -> Value {
    let files = sizes.iter().enumerate().map(|(number, size)| {
        json!({
            "path": format!("tests/test_{number}.py"),
            "content": BASE64_STANDARD.encode("#".repeat(*size)),
        })
    });
    let suite = json!({"run": "pytest", "report": "out.xml", "test_files": ["tests"]});

    json!({
        "title": "t",
        "repo": "/srv/app",
        "obligations": [{"id": "suite", "tests": suite}],
        "sealed_files": files.collect::<Value>(),
    })
}

#[tokio::test]
async fn a_command_is_examined_32_levels_deep_and_below_that_is_taken_to_be_able_to_fail() {
    let app = capped_app().await;
    let create = async |run: String| {
        let obligation = json!({"id": "it", "command": {"run": run}});
        let task = json!({"title": "t", "obligations": [obligation]});
        app.person.call(CREATE_TASK, task).await
    };
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));

    create(nested(32))
        .await
        .assert_refused(400, "rail_6_cannot_fail");

    for run in [nested(33), nested(1990), "$(".repeat(1990)] {
        let reply = create(run).await;
        assert_eq!(reply.status, 201, "{}", reply.body);
    }
}

#[tokio::test]
async fn a_finding_or_a_decision_past_its_limit_is_refused_and_changes_nothing() {
    let app = capped_app().await;
    let task = app.start_task(task_with_obligations(1)).await;
    let claimed = app.claim(&task, json!({})).await;

    let refusal = app
        .runner
        .try_post_findings(&claimed, json!([finding_with_evidence(21)]))
        .await;
    assert_eq!(refusal.invalid_fields(), ["findings[0].evidence"]);

    for _ in 0..10 {
        let fullest = finding_with_evidence(20);
        app.runner.post_finding(&claimed, fullest).await;
    }
    let before = app.person.get(&task).await;
    app.runner
        .try_post_findings(&claimed, json!([finding_with_evidence(1)]))
        .await
        .assert_refused(409, "limit_reached");
    assert_eq!(app.person.get(&task).await, before);

    // A person's findings are counted apart from a runner's.
    let from_a_person = finding_with_evidence(1);
    app.person.post_finding(&claimed, from_a_person).await;

    for _ in 0..20 {
        let reply = app.person.decide(&claimed, "reject").await;
        assert_eq!(reply.status, 200, "{}", reply.body);
    }
    let before = app.person.get(&task).await;
    app.person
        .decide(&claimed, "accept")
        .await
        .assert_refused(409, "limit_reached");
    assert_eq!(app.person.get(&task).await, before);
}

/// A finding on the obligation `0` that leaves it open.
fn finding_with_evidence(pieces: usize) -> Value {
    let evidence = (0..pieces).map(|number| {
        json!({
            "id": format!("log-{number}"),
            "type": "ci",
            "origin": "pipeline 7",
            "content": format!("attempt {number} timed out"),
        })
    });

    with_fields(
        finding("0", "inconclusive"),
        json!({"evidence": evidence.collect::<Value>()}),
    )
}
