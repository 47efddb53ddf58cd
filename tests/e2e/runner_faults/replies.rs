//! The largest replies, read by a gRPC client that takes 4 MiB, as clients do by default.

use muster_test_support::{app::TestApp, client::Transport, fixtures::external, json::text};
use serde_json::{Value, json};

const OBLIGATIONS: usize = 50;

/// A finding with all the evidence that one may have, under the longest names.
fn largest_finding(id: usize) -> Value {
    let piece = |number: usize| {
        json!({
            "id": format!("log-{number}"),
            "type": "ci",
            "origin": "🙂".repeat(500),
            "content": "failed",
        })
    };
    json!({
        "obligation_id": id.to_string(),
        "outcome": "violated",
        "detail": "🙂".repeat(2000),
        "evidence": (0..20).map(piece).collect::<Vec<_>>(),
    })
}

/// Starts a task and fails its claims, each with over 2 MB of findings. Returns its path.
async fn large_task(app: &TestApp, claims: usize) -> String {
    let obligations: Vec<_> = (0..OBLIGATIONS)
        .map(|id| external(&id.to_string()))
        .collect();
    let task = app.start_task(json!({"obligations": obligations})).await;

    for _ in 0..claims {
        let claimed = app.claim(&task, json!({})).await;
        let findings = (0..OBLIGATIONS).map(largest_finding).collect();
        let posted = app.runner.try_post_findings(&claimed, findings).await;
        assert_eq!(posted.status, 200, "{}", posted.body);
    }
    task
}

#[tokio::test]
async fn a_task_too_large_for_one_reply_is_abridged_and_a_list_of_such_is_paged() {
    let app = TestApp::up().await;
    app.muster.cap_memory();
    let person = app.person.over(Transport::Grpc);
    let task = large_task(&app, 2).await;
    large_task(&app, 1).await;

    let task = person.get(&task).await;
    let earlier = &task["verifications"][0];
    assert_eq!(earlier["abridged"], true);
    assert_eq!(earlier["verdict"], "FAIL");
    assert_eq!(task["verifications"][1]["abridged"], false);

    let path = format!("/verifications/{}", text(&earlier["verification_id"]));
    let whole = person.get(&path).await;
    assert_eq!(whole["checks"].as_array().unwrap().len(), OBLIGATIONS);

    let listed = person.list_all("/tasks?with_latest=true", "tasks").await;
    assert_eq!(listed.len(), 2);
}

#[tokio::test]
async fn evidence_too_large_for_one_reply_is_read_in_pages() {
    let app = TestApp::up().await;
    app.muster.cap_memory();
    let log = "€".repeat(1_500_000);
    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    let finding = json!({
        "obligation_id": "ci",
        "outcome": "holds",
        "evidence": [{"id": "log", "type": "ci", "origin": "pipeline 7", "content": log}],
    });
    let found = app.runner.post_finding(&claimed, finding).await;
    let id = text(&found["verification_id"]);
    let sha256 = text(&found["checks"][0]["evidence"][0]["sha256"]);

    let person = app.person.over(Transport::Grpc);
    let mut read = String::new();
    for _ in 0..3 {
        let query = format!("offset={}&max_bytes=4000000", read.len());
        let page = person
            .get(&format!("/verifications/{id}/evidence/{sha256}?{query}"))
            .await;
        read += text(&page["content"]);
    }

    assert!(read == log);
}

#[tokio::test]
async fn a_policy_of_megabytes_is_kept_whole_in_a_reply_that_fits() {
    let app = TestApp::up().await;
    app.muster.cap_memory();
    let names = vec!["x".repeat(500); 100];
    let obligation = |id: usize| {
        let tests = json!({"run": "make test", "report": "out.xml", "must_fix": names});
        json!({"id": id.to_string(), "tests": tests})
    };
    let obligations: Vec<_> = (0..OBLIGATIONS).map(obligation).collect();

    let task = app
        .create_task("t", json!({"obligations": obligations}))
        .await;

    let shown = app.person.over(Transport::Grpc).get(&task).await;

    assert_eq!(shown["abridged"], true);
    let last = &shown["obligations"][OBLIGATIONS - 1];
    assert_eq!(last["tests"]["must_fix"], json!(names));
}
