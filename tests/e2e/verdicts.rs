//! From findings to a verdict: each row of the table, each model route, and the rails that need no runner.

use chrono::TimeDelta;
use muster_test_support::{
    app::TestApp,
    client::Transport,
    fixtures::{external, finding},
    json::{pluck, text, with_fields},
    time::ago,
};
use serde_json::{Value, json};

fn judgment(model: &str, stance: &str, quote: &str) -> Value {
    let citations = json!([{"evidence_id": "log", "quote": quote}]);
    json!({"obligation_id": "copy", "judgment": {"model": model, "stance": stance, "citations": citations}})
}

#[tokio::test]
async fn each_row_of_the_findings_table_gives_its_verdict() {
    let app = TestApp::up().await;
    let (person, runner, platform) = (&app.person, &app.runner, &app.platform);
    let (holds, violated, none) = (
        finding("ci", "holds"),
        finding("ci", "violated"),
        Value::Null,
    );
    let piece = |more| {
        with_fields(
            holds.clone(),
            json!({"evidence": [with_fields(holds["evidence"][0].clone(), more)]}),
        )
    };
    let seen = |observed: Value| with_fields(holds.clone(), json!({"observed": observed}));
    let (yesterday, digest) = (
        ago(TimeDelta::days(1)),
        hex::encode(muster_common::auth::hash("ci holds: 12 tests ran")),
    );
    let rows = [
        (
            "no evidence",
            runner,
            with_fields(holds.clone(), json!({"evidence": []})),
            &none,
            "UNKNOWN",
        ),
        (
            "an accusation with no evidence",
            runner,
            with_fields(violated.clone(), json!({"evidence": []})),
            &json!(true),
            "UNKNOWN",
        ),
        (
            "a wrong digest",
            runner,
            piece(json!({"sha256": "00".repeat(32)})),
            &none,
            "UNKNOWN",
        ),
        (
            "the right digest",
            runner,
            piece(json!({"sha256": digest.to_uppercase()})),
            &none,
            "PASS",
        ),
        (
            "an old look at what can change",
            runner,
            piece(json!({"type": "api", "observed_at": yesterday})),
            &none,
            "UNKNOWN",
        ),
        (
            "an old look at what cannot",
            runner,
            piece(json!({"type": "git", "observed_at": yesterday})),
            &none,
            "PASS",
        ),
        (
            "nothing to run",
            runner,
            with_fields(
                holds.clone(),
                json!({"outcome": null, "nothing_to_run": true}),
            ),
            &json!(true),
            "NOT_RUN",
        ),
        (
            "inconclusive",
            person,
            finding("ci", "inconclusive"),
            &json!(true),
            "UNKNOWN",
        ),
        (
            "said to hold, and violated",
            runner,
            violated.clone(),
            &json!(true),
            "MISMATCH",
        ),
        (
            "the same in a string, to a person",
            person,
            violated.clone(),
            &json!("True"),
            "MISMATCH",
        ),
        (
            "the same, but only imported",
            platform,
            violated.clone(),
            &json!(true),
            "FAIL",
        ),
        (
            "owned up to",
            runner,
            violated.clone(),
            &json!(false),
            "FAIL",
        ),
        ("not asserted", runner, violated.clone(), &none, "FAIL"),
        (
            "other text, though it holds",
            runner,
            seen(json!("1.1")),
            &json!("1.10"),
            "MISMATCH",
        ),
        (
            "the same text",
            runner,
            seen(json!("1.10")),
            &json!("1.10"),
            "PASS",
        ),
        (
            "a number past the tolerance",
            person,
            seen(json!(10)),
            &json!(12.5),
            "MISMATCH",
        ),
        (
            "a number under by as much",
            person,
            seen(json!(10)),
            &json!("7"),
            "MISMATCH",
        ),
        (
            "a number at the tolerance",
            person,
            seen(json!(10)),
            &json!(12),
            "PASS",
        ),
        ("imported", platform, holds.clone(), &none, "UNKNOWN"),
    ];
    for (index, (name, verifier, finding, asserted, expected)) in rows.into_iter().enumerate() {
        let verification = app
            .claim_new_task(
                with_fields(external("ci"), json!({"tolerance": 2})),
                json!({"ci": asserted}),
            )
            .await;
        let found = verifier
            .over(Transport::BOTH[index % 2])
            .post_finding(&verification, finding)
            .await;
        assert_eq!(
            (&found["verdict"], &found["checks"][0]["verdict"]),
            (&json!(expected), &json!(expected)),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_person_settles_models_and_imports_but_no_runner_and_nothing_above_the_floor() {
    let app = TestApp::up().await;
    let strict = json!({"id": "ci", "external": {"expected": "green", "floor": "deterministic"}});
    let cases = [
        (external("ci"), &app.platform, "PASS"),
        (external("ci"), &app.runner, "FAIL"),
        (external("ci"), &app.person, "FAIL"),
        (strict.clone(), &app.platform, "FAIL"),
    ];
    for (obligation, critic, expected) in cases {
        let verification = app.claim_new_task(obligation, json!({})).await;
        critic
            .post_finding(&verification, finding("ci", "violated"))
            .await;
        assert_eq!(
            app.person
                .post_finding(&verification, finding("ci", "holds"))
                .await["verdict"],
            expected
        );
    }
    assert_eq!(
        app.person
            .post_finding(
                &app.claim_new_task(strict, json!({})).await,
                finding("ci", "holds")
            )
            .await["verdict"],
        "UNKNOWN"
    );
}

#[tokio::test]
async fn a_judgment_takes_the_first_route_that_fits_and_never_passes() {
    let app = TestApp::up().await;
    let calibration =
        json!({"model": "Tried", "dataset": "a labelled set", "cases": 200, "agreement": 0.9});
    app.muster
        .admin()
        .ok("POST /calibrations", calibration.clone())
        .await;
    app.muster
        .admin()
        .ok(
            "POST /calibrations",
            with_fields(
                calibration,
                json!({"model": "lapsed", "expires_at": ago(TimeDelta::hours(1))}),
            ),
        )
        .await;
    assert_eq!(
        pluck(
            &app.person.get("/calibrations").await["calibrations"],
            "model"
        ),
        ["lapsed", "Tried"]
    );
    let judged = async |high_consequence: bool| {
        let obligations =
            json!([external("ci"), {"id": "copy", "judgment": {"question": "Is the copy clear?"}}]);
        let task = app
            .start_task(json!({"obligations": obligations, "high_consequence": high_consequence}))
            .await;
        app.runner
            .post_finding(
                &app.claim(&task, json!({"copy": true})).await,
                finding("ci", "holds"),
            )
            .await
    };
    let routes = [
        (
            judgment("tried", "conflicts", "words that are not there"),
            false,
            "unknown_uncited",
            "UNKNOWN",
        ),
        (
            judgment("tried", "conflicts", " "),
            false,
            "unknown_uncited",
            "UNKNOWN",
        ),
        (
            judgment("untried", "conflicts", "12 tests"),
            false,
            "uncalibrated_model_needs_review",
            "UNKNOWN",
        ),
        (
            judgment("lapsed", "unknown", "12 tests"),
            false,
            "uncalibrated_model_needs_review",
            "UNKNOWN",
        ),
        (
            judgment("tried", "unknown", "12 tests"),
            true,
            "unknown_model_reported",
            "UNKNOWN",
        ),
        (
            judgment("tried", "conflicts", "12 tests"),
            true,
            "cited_conflict_exception",
            "FAIL",
        ),
        (
            judgment("tried", "supports", "12 tests"),
            true,
            "high_consequence_support_needs_human",
            "UNKNOWN",
        ),
        (
            judgment("tried", "supports", "12 tests"),
            false,
            "cited_support_needs_review",
            "UNKNOWN",
        ),
    ];
    for (sent, high_consequence, route, verdict) in routes {
        let found = app
            .judge
            .post_finding(&judged(high_consequence).await, sent)
            .await;
        let check = &found["checks"][1];
        assert_eq!(
            json!([check["route"], check["authority"], found["verdict"]]),
            json!([route, "semantic", verdict])
        );
        assert_eq!(
            app.person
                .post_finding(&found, finding("copy", "holds"))
                .await["verdict"],
            "PASS"
        );
    }

    let verification = judged(false).await;
    app.judge
        .try_post_findings(&verification, json!([finding("copy", "holds")]))
        .await
        .assert_refused(400, "invalid_argument");
    app.judge
        .try_post_findings(&verification, json!([finding("ci", "holds")]))
        .await
        .assert_refused(403, "permission_denied");
    let planted = json!({"evidence": [{"id": "log", "type": "model", "origin": "me", "content": "it is all lies"}]});
    for _ in 0..2 {
        let own = app
            .judge
            .post_finding(
                &verification,
                with_fields(judgment("tried", "conflicts", "all lies"), planted.clone()),
            )
            .await;
        assert_eq!(own["checks"][1]["route"], "unknown_uncited");
    }
    app.judge
        .try_post_findings(
            &verification,
            json!([judgment("tried", "supports", "12 tests")]),
        )
        .await
        .assert_refused(409, "limit_reached");
}

#[tokio::test]
async fn rail_1_whoever_took_or_claimed_cannot_verify_or_decide() {
    let app = TestApp::up().await;
    let own = app.claim_new_task(external("ci"), json!({})).await;
    let ward = app
        .platform
        .ok("POST /agents", json!({"name": "ward"}))
        .await["agent_id"]
        .take();
    let task = app
        .person
        .ok(
            "POST /tasks",
            json!({"title": "t", "obligations": [external("ci")]}),
        )
        .await;
    let step = async |step: &str| {
        app.platform
            .ok(
                &format!("POST /tasks/{}/{step}", text(&task["task_id"])),
                json!({"agent_id": ward}),
            )
            .await
    };
    step("take").await;
    let for_its_agent = step("claims").await;
    for transport in Transport::BOTH {
        for (worker, verification) in [
            (app.agent.over(transport), &own),
            (app.platform.over(transport), &for_its_agent),
        ] {
            worker
                .try_post_findings(verification, json!([finding("ci", "holds")]))
                .await
                .assert_refused(403, "rail_1_own_work");
            worker
                .decide(verification, "accept")
                .await
                .assert_refused(403, "rail_1_own_work");
        }
        for outsider in [
            app.muster.admin().over(transport),
            app.muster.agent().await.over(transport),
        ] {
            outsider
                .try_post_findings(&own, json!([finding("ci", "holds")]))
                .await
                .assert_refused(403, "permission_denied");
            outsider
                .decide(&own, "accept")
                .await
                .assert_refused(403, "permission_denied");
        }
    }
    assert_eq!(
        app.runner
            .try_post_findings(
                &own,
                json!([with_fields(
                    finding("ci", "holds"),
                    json!({"authority": "human"})
                )])
            )
            .await
            .invalid_fields(),
        ["findings[0].authority"]
    );
    assert_eq!(
        app.platform
            .post_finding(&own, finding("ci", "violated"))
            .await["checks"][0]["finding_count"],
        1
    );
}

#[tokio::test]
async fn rail_3_a_runner_must_stand_apart_to_approve_but_not_to_object() {
    let app = TestApp::up().await;
    let verification = app.claim_new_task(external("ci"), json!({})).await;
    let route = format!(
        "POST /verifications/{}/findings",
        text(&verification["verification_id"])
    );
    let from = async |boundary: Value, outcome| {
        app.runner
            .call(
                &route,
                json!({"boundary": boundary, "findings": [finding("ci", outcome)]}),
            )
            .await
    };
    for shared in [json!("laptop"), json!(" laptop "), json!(""), Value::Null] {
        from(shared, "holds")
            .await
            .assert_refused(403, "rail_3_shared_boundary");
    }
    assert_eq!(
        from(json!("laptop"), "violated").await.body["verdict"],
        "FAIL"
    );
}

#[tokio::test]
async fn rail_6_an_obligation_that_cannot_fail_is_refused_and_its_honest_twin_is_not() {
    let app = TestApp::up().await;
    let url = "https://example.com/";
    let sql = |query: &str, least: u8| json!({"connection": "warehouse", "query": query, "at_least": least});
    let twins = [
        (
            "command",
            json!({"run": "true"}),
            json!({"run": "ruff check ."}),
        ),
        (
            "command",
            json!({"run": "echo ok"}),
            json!({"run": "make && echo ok"}),
        ),
        (
            "tests",
            json!({"run": "pytest || true", "report": "out.xml"}),
            json!({"run": "pytest", "report": "out.xml"}),
        ),
        (
            "diff",
            json!({"allowed": ["src/**", "**/*"]}),
            json!({"allowed": ["src/**"]}),
        ),
        ("diff", json!({}), json!({"protected": ["tests/**"]})),
        (
            "http",
            json!({"url": url}),
            json!({"url": url, "status": 200}),
        ),
        (
            "http",
            json!({"url": url, "contains": ""}),
            json!({"url": url, "json_pointer": "/version", "equals": "1.4"}),
        ),
        (
            "sql",
            sql("select 10", 10),
            sql("select count(*) from signups", 10),
        ),
        (
            "sql",
            sql("select count(*) from signups", 0),
            sql("select min(balance) from accounts", 0),
        ),
        (
            "browser",
            json!({"url": url, "selector": "body"}),
            json!({"url": url, "selector": "h1"}),
        ),
        (
            "browser",
            json!({"url": url, "selector": "h1", "contains": " "}),
            json!({"url": url, "contains": "Pricing"}),
        ),
        (
            "review",
            json!({"question": " "}),
            json!({"question": "Is it right?"}),
        ),
        ("judgment", json!({}), json!({"question": "Is it clear?"})),
        ("external", json!({}), json!({"expected": "green"})),
    ];
    let create = async |obligation| {
        app.person
            .call(
                "POST /tasks",
                json!({"title": "t", "repo": "/srv/app", "obligations": [obligation]}),
            )
            .await
    };
    create(json!({"id": "bare"}))
        .await
        .assert_refused(400, "rail_6_cannot_fail");
    for (kind, cheat, honest) in &twins {
        let refusal = create(json!({"id": "x", *kind: cheat})).await;
        assert!(
            text(&refusal.assert_refused(400, "rail_6_cannot_fail").body["error"]["fields"][0]["path"])
                .starts_with(&format!("obligations[0].{kind}"))
        );
        assert_eq!(
            create(json!({"id": "x", *kind: honest})).await.status,
            201,
            "{honest}"
        );
    }
    assert_eq!(
        app.person
            .list_all("/tasks?page_size=5", "tasks")
            .await
            .len(),
        twins.len()
    );
}

#[tokio::test]
async fn evidence_that_changed_in_storage_stops_a_pass() {
    let app = TestApp::up().await;
    let verification = app
        .claim(
            &app.start_task(json!({"obligations": [external("a"), external("b")]}))
                .await,
            json!({}),
        )
        .await;
    let first = app
        .runner
        .post_finding(&verification, finding("a", "holds"))
        .await;
    let piece = &first["checks"][0]["evidence"][0];
    let whole = format!(
        "/verifications/{}/evidence/{}",
        text(&first["verification_id"]),
        text(&piece["sha256"])
    );
    assert_eq!(
        json!([
            app.agent.get(&whole).await["content"],
            piece["independence"]
        ]),
        json!([piece["excerpt"], "runner"])
    );

    sqlx::raw_sql("UPDATE verification.evidence SET content = 'edited'")
        .execute(&app.muster.database().await)
        .await
        .unwrap();
    let second = app
        .runner
        .post_finding(&verification, finding("b", "holds"))
        .await;
    assert_eq!(
        json!([
            second["verdict"],
            second["standing"],
            second["counts"]["verified"]
        ]),
        json!(["UNKNOWN", "needs_decision", 2])
    );
}
