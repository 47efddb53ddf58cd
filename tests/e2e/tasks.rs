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

#[tokio::test]
async fn a_fail_a_repair_and_a_pass_all_stay_on_the_record() {
    let app = TestApp::new(Muster::split().await).await;
    let task =
        app.start_task(json!({"obligations": [external("ci"), {"id": "signoff", "review": {"question": "Right?"}}]})).await;
    let first = app.claim(&task, json!({})).await;
    assert_eq!(
        json!([
            first["verdict"],
            first["state"],
            first["counts"]["needs_decision"]
        ]),
        json!(["PENDING", "not_checked", 1])
    );
    let failed = app
        .runner
        .post_finding(
            &first,
            with_fields(finding("ci", "violated"), json!({"observed": "red"})),
        )
        .await;
    let check = &failed["checks"][0];
    assert_eq!(
        json!([failed["state"], check["expected"], check["observed"]]),
        json!(["returned", "the pipeline is green", "red"])
    );
    assert!(
        text(&check["next_action"]).contains("claim again")
            && text(&check["evidence"][0]["excerpt"]).contains("violated")
    );

    let second = app.claim(&task, json!({})).await;
    app.runner
        .try_post_findings(&first, json!([finding("ci", "holds")]))
        .await
        .assert_refused(409, "verification_closed");
    assert_eq!(
        app.runner
            .post_finding(&second, finding("ci", "holds"))
            .await["state"],
        "needs_decision"
    );
    app.runner
        .try_post_findings(&second, json!([finding("signoff", "holds")]))
        .await
        .assert_refused(403, "permission_denied");
    assert_eq!(
        app.person
            .post_finding(&second, finding("signoff", "holds"))
            .await["standing"],
        "verified"
    );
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
        .start_task(json!({"obligations": [external("a"), external("b")], "deadline_seconds": 2}))
        .await;
    let verification = app
        .runner
        .post_finding(&app.claim(&task, json!({})).await, finding("a", "holds"))
        .await;
    let logged = async || {
        (app.person.get("/log/entries").await["entries"]
            .as_array()
            .unwrap()
            .len()
            == 3)
            .then_some(())
    };
    eventually("the deadline has its receipt", logged).await;
    app.runner
        .try_post_findings(&verification, json!([finding("b", "holds")]))
        .await
        .assert_refused(409, "verification_closed");
    let record = app.agent.get(&task).await;
    assert_eq!(
        json!([
            record["standing"],
            record["receipts"][2]["cause"],
            record["receipts"][2]["verdict"]
        ]),
        json!(["not_checked", "deadline", "NOT_RUN"])
    );

    let days = async |obligations: Value| {
        let claimed = app
            .claim(
                &app.start_task(json!({"obligations": obligations})).await,
                json!({}),
            )
            .await;
        let time = |field: &str| {
            text(&claimed[field])
                .parse::<chrono::DateTime<chrono::Utc>>()
                .unwrap()
        };
        (
            (time("deadline") - time("claimed_at")).num_days(),
            claimed["verdict"].clone(),
        )
    };
    assert_eq!(days(json!([])).await, (1, json!("NOT_RUN")));
    assert_eq!(
        days(json!([{"id": "r", "review": {"question": "Right?"}}])).await,
        (7, json!("PENDING"))
    );
}

#[tokio::test]
async fn a_reader_waits_for_a_machine_but_not_for_a_person() {
    let app = TestApp::up().await;
    let task =
        app.start_task(json!({"obligations": [external("ci"), {"id": "signoff", "review": {"question": "Right?"}}]})).await;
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
    let (waited, ()) = tokio::time::timeout(std::time::Duration::from_secs(60), async {
        tokio::join!(wait(300), post_later)
    })
    .await
    .unwrap();
    assert_eq!(
        json!([
            waited["running"],
            waited["state"],
            waited["checks"][0]["verdict"]
        ]),
        json!([false, "needs_decision", "PASS"])
    );
}

#[tokio::test]
async fn after_three_returns_a_pass_waits_for_a_person_whose_decision_makes_no_pass() {
    let app = TestApp::up().await;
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
    assert_eq!(
        json!([lucky["verdict"], lucky["standing"]]),
        json!(["PASS", "needs_decision"])
    );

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
        assert_eq!(
            json!([decided["standing"], receipt["cause"], receipt["verdict"]]),
            json!([standing, "decision", "UNKNOWN"])
        );
    }
    app.agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .assert_refused(409, "task_decided");
    assert_eq!(
        app.person
            .list_all("/tasks?standing=accepted", "tasks")
            .await
            .len(),
        1
    );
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
    let path = |task: &Reply| format!("/tasks/{}", text(&task.body["task_id"]));
    let (open, agents) = (
        path(&create(json!({})).await),
        join_all((0..6).map(|_| app.muster.agent())).await,
    );
    agents[0]
        .call(&format!("POST {open}/claims"), json!({}))
        .await
        .assert_refused(409, "not_taken");
    let takes = join_all(
        agents
            .iter()
            .map(async |agent| agent.call(&format!("POST {open}/take"), json!({})).await),
    )
    .await;
    assert_eq!(
        takes
            .iter()
            .filter(|reply| reply.code() == "already_taken")
            .count(),
        5
    );

    let taker = &agents[takes.iter().position(|reply| reply.status == 200).unwrap()];
    assert_eq!(
        taker
            .call(&format!("POST {open}/claims"), json!({"commit": "HEAD"}))
            .await
            .invalid_fields(),
        ["commit"]
    );
    assert_eq!(
        taker
            .call(
                &format!("POST {open}/claims"),
                json!({"asserts": {"cl": true}})
            )
            .await
            .invalid_fields(),
        ["asserts.cl"]
    );
    let claimed = app
        .runner
        .post_finding(
            &taker
                .ok(&format!("POST {open}/claims"), json!({"commit": "ABC123"}))
                .await,
            finding("ci", "holds"),
        )
        .await;
    let verification = format!("/verifications/{}", text(&claimed["verification_id"]));
    let evidence = format!(
        "{verification}/evidence/{}",
        text(&claimed["checks"][0]["evidence"][0]["sha256"])
    );
    let assigned = path(&create(json!({"assignee": taker.id})).await);
    let reads = [
        &open,
        &assigned,
        &verification,
        &evidence,
        &format!("/receipts/{}", text(&claimed["receipt_id"])),
    ]
    .map(|it| format!("GET {it}"));
    for route in reads.into_iter().chain([
        format!("POST {assigned}/take"),
        format!("POST {open}/claims"),
    ]) {
        for transport in Transport::BOTH {
            app.agent
                .over(transport)
                .call(&route, Value::Null)
                .await
                .assert_refused(403, "permission_denied");
        }
    }
    app.platform
        .call(
            &format!("POST {assigned}/take"),
            json!({"agent_id": taker.id}),
        )
        .await
        .assert_refused(403, "permission_denied");
    let count = async |reader: &Client, query: &str| {
        reader
            .list_all(&format!("/tasks?{query}"), "tasks")
            .await
            .len()
    };
    assert_eq!(
        (
            count(&app.agent, "").await,
            count(taker, "assignee=me").await,
            count(&app.platform, "commit=abc123").await
        ),
        (0, 2, 1)
    );

    assert_eq!(
        create(json!({"assignee": app.person.id}))
            .await
            .invalid_fields(),
        ["assignee"]
    );
    assert_eq!(
        create(json!({"repo": "https://me:secret@example.com/r", "ref": "--all"}))
            .await
            .invalid_fields(),
        ["ref", "repo"]
    );
    let with_repo = path(&create(json!({"repo": "/srv/app"})).await);
    app.agent
        .call(&format!("POST {with_repo}/take"), json!({}))
        .await
        .assert_refused(409, "baseline_pending");
}

#[tokio::test]
async fn tasks_claims_findings_and_decisions_can_be_retried() {
    let app = TestApp::up().await;
    let once = async |client: &Client, route: String, body: Value, other: Value| {
        let client = client.with_header("idempotency-key", "k");
        let replies = join_all((0..6).map(|_| client.ok(&route, body.clone()))).await;
        assert!(replies.iter().all(|reply| *reply == replies[0]));
        client
            .call(&route, with_fields(body, other))
            .await
            .assert_refused(409, "idempotency_key_reused");
        replies[0].clone()
    };
    let task = once(
        &app.person,
        "POST /tasks".into(),
        json!({"title": "t", "obligations": [external("ci")]}),
        json!({"title": "u"}),
    )
    .await;
    let path = format!("/tasks/{}", text(&task["task_id"]));
    app.agent.ok(&format!("POST {path}/take"), json!({})).await;
    let claimed = once(
        &app.agent,
        format!("POST {path}/claims"),
        json!({}),
        json!({"summary": "s"}),
    )
    .await;
    let route = format!(
        "POST /verifications/{}/findings",
        text(&claimed["verification_id"])
    );
    once(
        &app.runner,
        route,
        json!({"boundary": "b", "findings": [finding("ci", "holds")]}),
        json!({"boundary": "c"}),
    )
    .await;
    let (decider, decision) = (
        app.muster.client_with_role("person").await,
        json!({"decision": "reject", "reason": "no"}),
    );
    once(
        &decider,
        format!("POST {path}/decision"),
        decision,
        json!({"reason": "other"}),
    )
    .await;
    assert_eq!(
        pluck(&app.person.get(&path).await["receipts"], "cause"),
        ["claim", "findings", "decision"]
    );
}
