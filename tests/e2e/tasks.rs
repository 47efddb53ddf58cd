//! A task's life: taking, claiming, deadlines, standing and decisions.

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    deployment::Muster,
    fixtures::{external, finding},
    json::{pluck, text, with_fields},
    reply::Reply,
    time::eventually,
};
use serde_json::{Value, json};

/// A task with one obligation for a machine, `ci`, and one for a person, `signoff`.
fn ci_and_signoff() -> Value {
    json!({
        "obligations": [external("ci"), {"id": "signoff", "review": {"question": "Right?"}}],
    })
}

/// The path of the task that a reply holds.
fn path(task: &Reply) -> String {
    format!("/tasks/{}", text(&task.body["task_id"]))
}

/// Sends a request six times at once with one idempotency key, and returns the one reply.
///
/// It also asserts that the key is then refused for the same body with `changes` made to it.
async fn send_repeatedly(client: &Client, route: &str, body: Value, changes: Value) -> Value {
    let client = client.with_header("idempotency-key", "k");

    let replies = join_all((0..6).map(|_| client.ok(route, body.clone()))).await;
    assert!(replies.iter().all(|reply| *reply == replies[0]));

    client
        .call(route, with_fields(body, changes))
        .await
        .assert_refused(409, "idempotency_key_reused");

    replies[0].clone()
}

#[tokio::test]
async fn a_fail_a_repair_and_a_pass_all_stay_on_the_record() {
    let app = TestApp::new(Muster::split().await).await;

    let task = app.start_task(ci_and_signoff()).await;
    let first = app.claim(&task, json!({})).await;
    assert_eq!(first["verdict"], "PENDING");
    assert_eq!(first["state"], "not_checked");
    assert_eq!(first["counts"]["needs_decision"], 1);

    let red = with_fields(finding("ci", "violated"), json!({"observed": "red"}));
    let failed = app.runner.post_finding(&first, red).await;
    let check = &failed["checks"][0];
    assert_eq!(failed["state"], "returned");
    assert_eq!(check["expected"], "the pipeline is green");
    assert_eq!(check["observed"], "red");
    assert!(text(&check["next_action"]).contains("claim again"));
    assert!(text(&check["evidence"][0]["excerpt"]).contains("violated"));

    let second = app.claim(&task, json!({})).await;
    app.runner
        .try_post_findings(&first, json!([finding("ci", "holds")]))
        .await
        .assert_refused(409, "verification_closed");

    let found = app
        .runner
        .post_finding(&second, finding("ci", "holds"))
        .await;
    assert_eq!(found["state"], "needs_decision");

    app.runner
        .try_post_findings(&second, json!([finding("signoff", "holds")]))
        .await
        .assert_refused(403, "permission_denied");

    let found = app
        .person
        .post_finding(&second, finding("signoff", "holds"))
        .await;
    assert_eq!(found["standing"], "verified");

    app.person
        .try_post_findings(&second, json!([finding("signoff", "violated")]))
        .await
        .assert_refused(409, "verification_closed");

    let record = app.agent.get(&task).await;
    assert_eq!(pluck(&record["verifications"], "verdict"), ["FAIL", "PASS"]);
    assert_eq!(
        pluck(&record["receipts"], "verdict"),
        ["PENDING", "FAIL", "PENDING", "PENDING", "PASS"]
    );
    assert_eq!(
        record["verifications"][0]["checks"][1]["verdict"],
        "NOT_RUN"
    );
}

#[tokio::test]
async fn a_deadline_closes_a_verification_with_nobody_asking_and_never_passes_it() {
    let app = TestApp::up().await;

    let task = app
        .start_task(json!({
            "obligations": [external("a"), external("b")],
            "deadline_seconds": 2,
        }))
        .await;

    let claimed = app.claim(&task, json!({})).await;
    let verification = app
        .runner
        .post_finding(&claimed, finding("a", "holds"))
        .await;

    let logged = async || {
        let log = app.person.get("/log/entries").await;
        let entries = log["entries"].as_array().unwrap();
        (entries.len() == 3).then_some(())
    };

    eventually("the deadline has its receipt", logged).await;
    app.runner
        .try_post_findings(&verification, json!([finding("b", "holds")]))
        .await
        .assert_refused(409, "verification_closed");

    let record = app.agent.get(&task).await;
    assert_eq!(record["standing"], "not_checked");
    assert_eq!(record["receipts"][2]["cause"], "deadline");
    assert_eq!(record["receipts"][2]["verdict"], "NOT_RUN");

    let claim_with = async |obligations: Value| {
        let task = app.start_task(json!({"obligations": obligations})).await;
        app.claim(&task, json!({})).await
    };

    let days_to_deadline = |claimed: &Value| {
        let time = |field: &str| {
            text(&claimed[field])
                .parse::<chrono::DateTime<chrono::Utc>>()
                .unwrap()
        };
        (time("deadline") - time("claimed_at")).num_days()
    };

    let without_obligations = claim_with(json!([])).await;
    assert_eq!(days_to_deadline(&without_obligations), 1);
    assert_eq!(without_obligations["verdict"], "NOT_RUN");

    let with_review = claim_with(json!([{"id": "r", "review": {"question": "Right?"}}])).await;
    assert_eq!(days_to_deadline(&with_review), 7);
    assert_eq!(with_review["verdict"], "PENDING");
}

#[tokio::test]
async fn a_reader_waits_for_a_machine_but_not_for_a_person() {
    let app = TestApp::up().await;

    let task = app.start_task(ci_and_signoff()).await;
    let verification = app.claim(&task, json!({})).await;
    let wait = async |seconds: u16| {
        app.agent
            .get(&format!(
                "/verifications/{}?wait_seconds={seconds}",
                text(&verification["verification_id"])
            ))
            .await
    };

    let post_later = async {
        assert_eq!(wait(1).await["running"], true);

        app.runner
            .post_finding(&verification, finding("ci", "holds"))
            .await;
    };

    let both = async { tokio::join!(wait(300), post_later) };
    let limit = std::time::Duration::from_secs(60);
    let (waited, ()) = tokio::time::timeout(limit, both).await.unwrap();

    assert_eq!(waited["running"], false);
    assert_eq!(waited["state"], "needs_decision");
    assert_eq!(waited["checks"][0]["verdict"], "PASS");
}

#[tokio::test]
async fn after_three_returns_a_pass_waits_for_a_person_whose_decision_makes_no_pass() {
    let app = TestApp::up().await;
    app.muster.cap_memory();

    let task = app
        .start_task(json!({"obligations": [external("ci")]}))
        .await;

    let attempt = async |outcome| {
        app.runner
            .post_finding(&app.claim(&task, json!({})).await, finding("ci", outcome))
            .await
    };

    attempt("violated").await;
    attempt("violated").await;
    assert_eq!(attempt("holds").await["standing"], "verified");

    attempt("violated").await;
    let lucky = attempt("holds").await;
    assert_eq!(lucky["verdict"], "PASS");
    assert_eq!(lucky["standing"], "needs_decision");

    for _ in 5..20 {
        attempt("inconclusive").await;
    }

    app.agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .assert_refused(409, "limit_reached");

    app.person
        .decide(&lucky, "dismiss_mismatch")
        .await
        .assert_refused(409, "no_mismatch");

    for (decision, standing) in [
        ("reject", "rejected"),
        ("cancel", "cancelled"),
        ("accept", "accepted"),
    ] {
        let decided = app.person.decide(&lucky, decision).await.body;
        let receipt = decided["receipts"].as_array().unwrap().last().unwrap();
        assert_eq!(decided["standing"], standing);
        assert_eq!(receipt["cause"], "decision");
        assert_eq!(receipt["verdict"], "UNKNOWN");
    }

    app.agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .assert_refused(409, "task_decided");

    let tasks = app
        .person
        .list_all("/tasks?standing=accepted", "tasks")
        .await;
    assert_eq!(tasks.len(), 1);
}

#[tokio::test]
async fn one_agent_takes_a_task_and_no_other_sees_it() {
    let app = TestApp::up().await;

    let create = async |more| {
        app.person
            .call(
                "POST /tasks",
                with_fields(json!({"title": "t", "obligations": [external("ci")]}), more),
            )
            .await
    };

    let open = path(&create(json!({})).await);
    let agents = join_all((0..6).map(|_| app.muster.agent())).await;
    agents[0]
        .call(&format!("POST {open}/claims"), json!({}))
        .await
        .assert_refused(409, "not_taken");

    let take = format!("POST {open}/take");
    let takes = join_all(agents.iter().map(|agent| agent.call(&take, json!({})))).await;
    let too_late = takes.iter().filter(|reply| reply.code() == "already_taken");
    assert_eq!(too_late.count(), 5);

    let taker = &agents[takes.iter().position(|reply| reply.status == 200).unwrap()];
    let response = taker
        .call(&format!("POST {open}/claims"), json!({"commit": "HEAD"}))
        .await;
    assert_eq!(response.invalid_fields(), ["commit"]);

    let body = json!({"asserts": {"cl": true}});
    let response = taker.call(&format!("POST {open}/claims"), body).await;
    assert_eq!(response.invalid_fields(), ["asserts.cl"]);

    let claim = taker
        .ok(&format!("POST {open}/claims"), json!({"commit": "ABC123"}))
        .await;

    let claimed = app
        .runner
        .post_finding(&claim, finding("ci", "holds"))
        .await;

    let verification = format!("/verifications/{}", text(&claimed["verification_id"]));
    let evidence = format!(
        "{verification}/evidence/{}",
        text(&claimed["checks"][0]["evidence"][0]["sha256"])
    );
    let assigned = path(&create(json!({"assignee": taker.id})).await);
    let private_routes = [
        format!("GET {open}"),
        format!("GET {assigned}"),
        format!("GET {verification}"),
        format!("GET {evidence}"),
        format!("GET /receipts/{}", text(&claimed["receipt_id"])),
        format!("POST {assigned}/take"),
        format!("POST {open}/claims"),
    ];
    for route in private_routes {
        for transport in Transport::BOTH {
            app.agent
                .over(transport)
                .call(&route, Value::Null)
                .await
                .assert_refused(403, "permission_denied");
        }
    }

    let body = json!({"agent_id": taker.id});
    app.platform
        .call(&format!("POST {assigned}/take"), body)
        .await
        .assert_refused(403, "permission_denied");

    let count = async |reader: &Client, query: &str| {
        reader
            .list_all(&format!("/tasks?{query}"), "tasks")
            .await
            .len()
    };
    assert_eq!(count(&app.agent, "").await, 0);
    assert_eq!(count(taker, "assignee=me").await, 2);
    assert_eq!(count(&app.platform, "commit=abc123").await, 1);

    let response = create(json!({"assignee": app.person.id})).await;
    assert_eq!(response.invalid_fields(), ["assignee"]);

    let response = create(json!({"repo": "https://me:secret@example.com/r", "ref": "--all"})).await;
    assert_eq!(response.invalid_fields(), ["ref", "repo"]);

    let with_repo = path(&create(json!({"repo": "/srv/app"})).await);
    app.agent
        .call(&format!("POST {with_repo}/take"), json!({}))
        .await
        .assert_refused(409, "baseline_pending");
}

#[tokio::test]
async fn tasks_claims_findings_and_decisions_can_be_retried() {
    let app = TestApp::up().await;

    let body = json!({"title": "t", "obligations": [external("ci")]});
    let task = send_repeatedly(&app.person, "POST /tasks", body, json!({"title": "u"})).await;
    let path = format!("/tasks/{}", text(&task["task_id"]));
    app.agent.ok(&format!("POST {path}/take"), json!({})).await;

    let route = format!("POST {path}/claims");
    let claimed = send_repeatedly(&app.agent, &route, json!({}), json!({"summary": "s"})).await;

    let route = format!(
        "POST /verifications/{}/findings",
        text(&claimed["verification_id"])
    );
    let body = json!({"boundary": "b", "findings": [finding("ci", "holds")]});
    send_repeatedly(&app.runner, &route, body, json!({"boundary": "c"})).await;

    let decider = app.muster.client_with_role("person").await;
    let route = format!("POST {path}/decision");
    let body = json!({"decision": "reject", "reason": "no"});
    send_repeatedly(&decider, &route, body, json!({"reason": "other"})).await;

    assert_eq!(
        pluck(&app.person.get(&path).await["receipts"], "cause"),
        ["claim", "findings", "decision"]
    );
}
