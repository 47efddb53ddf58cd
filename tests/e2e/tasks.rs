//! A task's life: taking, claiming, deadlines, standing and decisions.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_fail_a_repair_and_a_pass_all_stay_on_the_record() {
    let court = Court::of(Muster::split().await).await;
    let task =
        court.task(json!({"obligations": [external("ci"), {"id": "signoff", "review": {"question": "Right?"}}]})).await;
    let first = court.claim(&task, json!({})).await;
    assert_eq!(
        json!([
            first["verdict"],
            first["state"],
            first["counts"]["needs_decision"]
        ]),
        json!(["PENDING", "not_checked", 1])
    );
    let failed = court
        .runner
        .find(
            &first,
            with(finding("ci", "violated"), json!({"observed": "red"})),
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

    let second = court.claim(&task, json!({})).await;
    court
        .runner
        .post(&first, json!([finding("ci", "holds")]))
        .await
        .refused(409, "verification_closed");
    assert_eq!(
        court.runner.find(&second, finding("ci", "holds")).await["state"],
        "needs_decision"
    );
    court
        .runner
        .post(&second, json!([finding("signoff", "holds")]))
        .await
        .refused(403, "permission_denied");
    assert_eq!(
        court
            .person
            .find(&second, finding("signoff", "holds"))
            .await["standing"],
        "verified"
    );
    court
        .person
        .post(&second, json!([finding("signoff", "violated")]))
        .await
        .refused(409, "verification_closed");

    let record = court.agent.get(&task).await;
    assert_eq!(each(&record["verifications"], "verdict"), ["FAIL", "PASS"]);
    assert_eq!(
        each(&record["receipts"], "verdict"),
        ["PENDING", "FAIL", "PENDING", "PENDING", "PASS"]
    );
    assert_eq!(
        record["verifications"][0]["checks"][1]["verdict"],
        "NOT_RUN"
    );
}

#[tokio::test]
async fn a_deadline_closes_a_verification_with_nobody_asking_and_never_passes_it() {
    let court = Court::up().await;
    let task = court
        .task(json!({"obligations": [external("a"), external("b")], "deadline_seconds": 2}))
        .await;
    let verification = court
        .runner
        .find(&court.claim(&task, json!({})).await, finding("a", "holds"))
        .await;
    let logged = async || {
        (court.person.get("/log/entries").await["entries"]
            .as_array()
            .unwrap()
            .len()
            == 3)
            .then_some(())
    };
    eventually("the deadline has its receipt", logged).await;
    court
        .runner
        .post(&verification, json!([finding("b", "holds")]))
        .await
        .refused(409, "verification_closed");
    let record = court.agent.get(&task).await;
    assert_eq!(
        json!([
            record["standing"],
            record["receipts"][2]["cause"],
            record["receipts"][2]["verdict"]
        ]),
        json!(["not_checked", "deadline", "NOT_RUN"])
    );

    let days = async |obligations: Value| {
        let claimed = court
            .claim(
                &court.task(json!({"obligations": obligations})).await,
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
    let court = Court::up().await;
    let task =
        court.task(json!({"obligations": [external("ci"), {"id": "signoff", "review": {"question": "Right?"}}]})).await;
    let verification = court.claim(&task, json!({})).await;
    let wait = async |seconds: u16| {
        court
            .agent
            .get(&format!(
                "/verifications/{}?wait_seconds={seconds}",
                text(&verification["verification_id"])
            ))
            .await
    };
    let post_later = async {
        assert_eq!(wait(1).await["running"], true);
        court
            .runner
            .find(&verification, finding("ci", "holds"))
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
    let court = Court::up().await;
    let task = court.task(json!({"obligations": [external("ci")]})).await;
    let attempt = async |outcome| {
        court
            .runner
            .find(&court.claim(&task, json!({})).await, finding("ci", outcome))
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
    court
        .agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .refused(409, "limit_reached");
    court
        .person
        .decide(&lucky, "dismiss_mismatch")
        .await
        .refused(409, "no_mismatch");
    for (decision, standing) in [
        ("reject", "rejected"),
        ("cancel", "cancelled"),
        ("accept", "accepted"),
    ] {
        let decided = court.person.decide(&lucky, decision).await.body;
        let receipt = decided["receipts"].as_array().unwrap().last().unwrap();
        assert_eq!(
            json!([decided["standing"], receipt["cause"], receipt["verdict"]]),
            json!([standing, "decision", "UNKNOWN"])
        );
    }
    court
        .agent
        .call(&format!("POST {task}/claims"), json!({}))
        .await
        .refused(409, "task_decided");
    assert_eq!(
        court
            .person
            .all("/tasks?standing=accepted", "tasks")
            .await
            .len(),
        1
    );
}

#[tokio::test]
async fn one_agent_takes_a_task_and_no_other_sees_it() {
    let court = Court::up().await;
    let create = async |more| {
        court
            .person
            .call(
                "POST /tasks",
                with(json!({"title": "t", "obligations": [external("ci")]}), more),
            )
            .await
    };
    let path = |task: &Reply| format!("/tasks/{}", text(&task.body["task_id"]));
    let (open, agents) = (
        path(&create(json!({})).await),
        join_all((0..6).map(|_| court.muster.agent())).await,
    );
    agents[0]
        .call(&format!("POST {open}/claims"), json!({}))
        .await
        .refused(409, "not_taken");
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
            .faulty(),
        ["commit"]
    );
    assert_eq!(
        taker
            .call(
                &format!("POST {open}/claims"),
                json!({"asserts": {"cl": true}})
            )
            .await
            .faulty(),
        ["asserts.cl"]
    );
    let claimed = court
        .runner
        .find(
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
        for door in Door::BOTH {
            court
                .agent
                .through(door)
                .call(&route, Value::Null)
                .await
                .refused(403, "permission_denied");
        }
    }
    court
        .platform
        .call(
            &format!("POST {assigned}/take"),
            json!({"agent_id": taker.id}),
        )
        .await
        .refused(403, "permission_denied");
    let count = async |reader: &Client, query: &str| {
        reader.all(&format!("/tasks?{query}"), "tasks").await.len()
    };
    assert_eq!(
        (
            count(&court.agent, "").await,
            count(taker, "assignee=me").await,
            count(&court.platform, "commit=abc123").await
        ),
        (0, 2, 1)
    );

    assert_eq!(
        create(json!({"assignee": court.person.id})).await.faulty(),
        ["assignee"]
    );
    assert_eq!(
        create(json!({"repo": "https://me:secret@example.com/r", "ref": "--all"}))
            .await
            .faulty(),
        ["ref", "repo"]
    );
    let with_repo = path(&create(json!({"repo": "/srv/app"})).await);
    court
        .agent
        .call(&format!("POST {with_repo}/take"), json!({}))
        .await
        .refused(409, "baseline_pending");
}

#[tokio::test]
async fn tasks_claims_findings_and_decisions_can_be_retried() {
    let court = Court::up().await;
    let once = async |client: &Client, route: String, body: Value, other: Value| {
        let client = client.with_header("idempotency-key", "k");
        let replies = join_all((0..6).map(|_| client.ok(&route, body.clone()))).await;
        assert!(replies.iter().all(|reply| *reply == replies[0]));
        client
            .call(&route, with(body, other))
            .await
            .refused(409, "idempotency_key_reused");
        replies[0].clone()
    };
    let task = once(
        &court.person,
        "POST /tasks".into(),
        json!({"title": "t", "obligations": [external("ci")]}),
        json!({"title": "u"}),
    )
    .await;
    let path = format!("/tasks/{}", text(&task["task_id"]));
    court
        .agent
        .ok(&format!("POST {path}/take"), json!({}))
        .await;
    let claimed = once(
        &court.agent,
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
        &court.runner,
        route,
        json!({"boundary": "b", "findings": [finding("ci", "holds")]}),
        json!({"boundary": "c"}),
    )
    .await;
    let (decider, decision) = (
        court.muster.with_role("person").await,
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
        each(&court.person.get(&path).await["receipts"], "cause"),
        ["claim", "findings", "decision"]
    );
}
