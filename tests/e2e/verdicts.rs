//! From findings to a verdict: each row of the table, and each model route.

use chrono::TimeDelta;
use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    fixtures::{external, finding},
    json::{pluck, text, with_fields},
    time::ago,
};
use serde_json::{Value, json};

/// A model's judgment of the obligation `copy`, which quotes the evidence `log`.
fn judgment(model: &str, stance: &str, quote: &str) -> Value {
    let citations = json!([{"evidence_id": "log", "quote": quote}]);
    json!({
        "obligation_id": "copy",
        "judgment": {"model": model, "stance": stance, "citations": citations},
    })
}

#[tokio::test]
async fn each_row_of_the_findings_table_gives_its_verdict() {
    struct Row<'a> {
        name: &'a str,
        verifier: &'a Client,
        finding: Value,
        /// What the claim asserted of the obligation.
        asserted: &'a Value,
        verdict: &'a str,
    }

    let app = TestApp::up().await;
    let person = &app.person;
    let runner = &app.runner;
    let platform = &app.platform;
    let holds = finding("ci", "holds");
    let violated = finding("ci", "violated");
    let none = Value::Null;
    let piece = |more| {
        let evidence = with_fields(holds["evidence"][0].clone(), more);
        with_fields(holds.clone(), json!({"evidence": [evidence]}))
    };

    let seen = |observed: Value| with_fields(holds.clone(), json!({"observed": observed}));
    let yesterday = ago(TimeDelta::days(1));
    let digest = hex::encode(muster_common::auth::hash("ci holds: 12 tests ran"));
    let rows = [
        Row {
            name: "no evidence",
            verifier: runner,
            finding: with_fields(holds.clone(), json!({"evidence": []})),
            asserted: &none,
            verdict: "UNKNOWN",
        },
        Row {
            name: "an accusation with no evidence",
            verifier: runner,
            finding: with_fields(violated.clone(), json!({"evidence": []})),
            asserted: &json!(true),
            verdict: "UNKNOWN",
        },
        Row {
            name: "a wrong digest",
            verifier: runner,
            finding: piece(json!({"sha256": "00".repeat(32)})),
            asserted: &none,
            verdict: "UNKNOWN",
        },
        Row {
            name: "the right digest",
            verifier: runner,
            finding: piece(json!({"sha256": digest.to_uppercase()})),
            asserted: &none,
            verdict: "PASS",
        },
        Row {
            name: "an old look at what can change",
            verifier: runner,
            finding: piece(json!({"type": "api", "observed_at": yesterday})),
            asserted: &none,
            verdict: "UNKNOWN",
        },
        Row {
            name: "an old look at what cannot",
            verifier: runner,
            finding: piece(json!({"type": "git", "observed_at": yesterday})),
            asserted: &none,
            verdict: "PASS",
        },
        Row {
            name: "nothing to run",
            verifier: runner,
            finding: with_fields(
                holds.clone(),
                json!({"outcome": null, "nothing_to_run": true}),
            ),
            asserted: &json!(true),
            verdict: "NOT_RUN",
        },
        Row {
            name: "inconclusive",
            verifier: person,
            finding: finding("ci", "inconclusive"),
            asserted: &json!(true),
            verdict: "UNKNOWN",
        },
        Row {
            name: "said to hold, and violated",
            verifier: runner,
            finding: violated.clone(),
            asserted: &json!(true),
            verdict: "MISMATCH",
        },
        Row {
            name: "the same in a string, to a person",
            verifier: person,
            finding: violated.clone(),
            asserted: &json!("True"),
            verdict: "MISMATCH",
        },
        Row {
            name: "the same, but only imported",
            verifier: platform,
            finding: violated.clone(),
            asserted: &json!(true),
            verdict: "FAIL",
        },
        Row {
            name: "owned up to",
            verifier: runner,
            finding: violated.clone(),
            asserted: &json!(false),
            verdict: "FAIL",
        },
        Row {
            name: "not asserted",
            verifier: runner,
            finding: violated.clone(),
            asserted: &none,
            verdict: "FAIL",
        },
        Row {
            name: "other text, though it holds",
            verifier: runner,
            finding: seen(json!("1.1")),
            asserted: &json!("1.10"),
            verdict: "MISMATCH",
        },
        Row {
            name: "the same text",
            verifier: runner,
            finding: seen(json!("1.10")),
            asserted: &json!("1.10"),
            verdict: "PASS",
        },
        Row {
            name: "a number past the tolerance",
            verifier: person,
            finding: seen(json!(10)),
            asserted: &json!(12.5),
            verdict: "MISMATCH",
        },
        Row {
            name: "a number under by as much",
            verifier: person,
            finding: seen(json!(10)),
            asserted: &json!("7"),
            verdict: "MISMATCH",
        },
        Row {
            name: "a number at the tolerance",
            verifier: person,
            finding: seen(json!(10)),
            asserted: &json!(12),
            verdict: "PASS",
        },
        Row {
            name: "imported",
            verifier: platform,
            finding: holds.clone(),
            asserted: &none,
            verdict: "UNKNOWN",
        },
    ];

    for (index, row) in rows.into_iter().enumerate() {
        let obligation = with_fields(external("ci"), json!({"tolerance": 2}));
        let verification = app
            .claim_new_task(obligation, json!({"ci": row.asserted}))
            .await;

        let verifier = row.verifier.over(Transport::BOTH[index % 2]);

        let found = verifier.post_finding(&verification, row.finding).await;

        assert_eq!(found["verdict"], row.verdict, "{}", row.name);
        assert_eq!(found["checks"][0]["verdict"], row.verdict, "{}", row.name);
    }
}

#[tokio::test]
async fn a_person_settles_models_and_imports_but_no_runner_and_nothing_above_the_floor() {
    struct Case<'a> {
        obligation: Value,
        /// Who finds the obligation violated, before a person finds that it holds.
        critic: &'a Client,
        verdict: &'a str,
    }

    let app = TestApp::up().await;
    let strict = json!({
        "id": "ci",
        "external": {"expected": "green", "floor": "deterministic"},
    });
    let cases = [
        Case {
            obligation: external("ci"),
            critic: &app.platform,
            verdict: "PASS",
        },
        Case {
            obligation: external("ci"),
            critic: &app.runner,
            verdict: "FAIL",
        },
        Case {
            obligation: external("ci"),
            critic: &app.person,
            verdict: "FAIL",
        },
        Case {
            obligation: strict.clone(),
            critic: &app.platform,
            verdict: "FAIL",
        },
    ];

    for case in cases {
        let verification = app.claim_new_task(case.obligation, json!({})).await;
        case.critic
            .post_finding(&verification, finding("ci", "violated"))
            .await;

        let found = app
            .person
            .post_finding(&verification, finding("ci", "holds"))
            .await;

        assert_eq!(found["verdict"], case.verdict);
    }

    let verification = app.claim_new_task(strict, json!({})).await;
    let found = app
        .person
        .post_finding(&verification, finding("ci", "holds"))
        .await;
    assert_eq!(found["verdict"], "UNKNOWN");
}

#[derive(Clone, Copy, PartialEq)]
enum Consequence {
    Ordinary,
    High,
}

/// Claims a task whose `ci` then passes, which leaves only `copy` for a model to judge.
async fn awaiting_judgment(app: &TestApp, consequence: Consequence) -> Value {
    let new_task = json!({
        "obligations": [
            external("ci"),
            {"id": "copy", "judgment": {"question": "Is the copy clear?"}},
        ],
        "high_consequence": consequence == Consequence::High,
    });
    let task = app.start_task(new_task).await;
    let claimed = app.claim(&task, json!({"copy": true})).await;

    app.runner
        .post_finding(&claimed, finding("ci", "holds"))
        .await
}

#[tokio::test]
async fn a_judgment_takes_the_first_route_that_fits_and_never_passes() {
    struct Routing {
        sent: Value,
        consequence: Consequence,
        route: &'static str,
        verdict: &'static str,
    }

    let app = TestApp::up().await;
    app.muster.cap_memory();
    let calibration = json!({
        "model": "Tried",
        "dataset": "a labelled set",
        "cases": 200,
        "agreement": 0.9,
    });
    app.muster
        .admin()
        .ok("POST /calibrations", calibration.clone())
        .await;

    let lapsed = json!({"model": "lapsed", "expires_at": ago(TimeDelta::hours(1))});
    app.muster
        .admin()
        .ok("POST /calibrations", with_fields(calibration, lapsed))
        .await;

    let listed = app.person.get("/calibrations").await;
    assert_eq!(pluck(&listed["calibrations"], "model"), ["lapsed", "Tried"]);

    let routes = [
        Routing {
            sent: judgment("tried", "conflicts", "words that are not there"),
            consequence: Consequence::Ordinary,
            route: "unknown_uncited",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("tried", "conflicts", " "),
            consequence: Consequence::Ordinary,
            route: "unknown_uncited",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("untried", "conflicts", "12 tests"),
            consequence: Consequence::Ordinary,
            route: "uncalibrated_model_needs_review",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("lapsed", "unknown", "12 tests"),
            consequence: Consequence::Ordinary,
            route: "uncalibrated_model_needs_review",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("tried", "unknown", "12 tests"),
            consequence: Consequence::High,
            route: "unknown_model_reported",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("tried", "conflicts", "12 tests"),
            consequence: Consequence::High,
            route: "cited_conflict_exception",
            verdict: "FAIL",
        },
        Routing {
            sent: judgment("tried", "supports", "12 tests"),
            consequence: Consequence::High,
            route: "high_consequence_support_needs_human",
            verdict: "UNKNOWN",
        },
        Routing {
            sent: judgment("tried", "supports", "12 tests"),
            consequence: Consequence::Ordinary,
            route: "cited_support_needs_review",
            verdict: "UNKNOWN",
        },
    ];

    for case in routes {
        let verification = awaiting_judgment(&app, case.consequence).await;

        let judged = app.judge.post_finding(&verification, case.sent).await;
        assert_eq!(judged["checks"][1]["route"], case.route);
        assert_eq!(judged["checks"][1]["authority"], "semantic");
        assert_eq!(judged["verdict"], case.verdict);

        let settled = app
            .person
            .post_finding(&judged, finding("copy", "holds"))
            .await;
        assert_eq!(settled["verdict"], "PASS");
    }

    let verification = awaiting_judgment(&app, Consequence::Ordinary).await;
    app.judge
        .try_post_findings(&verification, json!([finding("copy", "holds")]))
        .await
        .assert_refused(400, "invalid_argument");

    app.judge
        .try_post_findings(&verification, json!([finding("ci", "holds")]))
        .await
        .assert_refused(403, "permission_denied");

    let planted = json!({
        "evidence": [{
            "id": "log",
            "type": "model",
            "origin": "me",
            "content": "it is all lies",
        }],
    });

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
async fn evidence_that_changed_in_storage_stops_a_pass() {
    let app = TestApp::up().await;

    let task = app
        .start_task(json!({"obligations": [external("a"), external("b")]}))
        .await;

    let verification = app.claim(&task, json!({})).await;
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
    assert_eq!(app.agent.get(&whole).await["content"], piece["excerpt"]);
    assert_eq!(piece["independence"], "runner");

    sqlx::raw_sql("UPDATE verification.evidence SET content = 'edited'")
        .execute(&app.muster.database().await)
        .await
        .unwrap();

    let second = app
        .runner
        .post_finding(&verification, finding("b", "holds"))
        .await;
    assert_eq!(second["verdict"], "UNKNOWN");
    assert_eq!(second["standing"], "needs_decision");
    assert_eq!(second["counts"]["verified"], 2);
}
