//! Where receipts meet check-ins: attested values, false citations, and mismatches.

use muster_test_support::{
    app::TestApp,
    client::{Client, Transport},
    deployment::Muster,
    fixtures::{example_check_in, external, finding},
    json::{pluck, text, with_fields},
    time::eventually,
};
use serde_json::{Value, json};

fn cite(of: &Value) -> String {
    format!("receipt:{}", text(&of["receipt_id"]))
}

async fn attesting(app: &TestApp, key: &str, observed: u32) -> Value {
    let claimed = app
        .claim_new_task(
            with_fields(external("ci"), json!({"attests": key})),
            json!({}),
        )
        .await;
    app.runner
        .post_finding(
            &claimed,
            with_fields(finding("ci", "holds"), json!({"observed": observed})),
        )
        .await
}

/// Sends a check-in with one citation, and returns why it does not hold, after seeing how it was stored.
async fn objection(agent: &Client, body: Value) -> Option<String> {
    let reply = agent.check_in(body).await;
    let warning = reply["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|warning| warning["code"] == "citation_does_not_hold");
    let stored = agent
        .list_all("/agents/me/history", "events")
        .await
        .pop()
        .unwrap()
        .to_string();
    assert_eq!(
        (
            stored.contains(r#""verified""#),
            reply["attested"] != json!([])
        ),
        (warning.is_none(), warning.is_none()),
        "{stored}"
    );
    warning.map(|warning| text(&warning["text"]).into())
}

#[tokio::test]
async fn a_value_is_attested_only_by_this_agents_fresh_receipt_for_that_metric_and_number() {
    let app = TestApp::up().await;
    let (agent, other) = (&app.agent, &app.muster.agent().await);
    for agent in [agent, other] {
        agent
            .ok(
                "PUT /agents/me/goals",
                json!({"north_star": {"key": "users", "baseline": 10}}),
            )
            .await;
    }
    let users = attesting(&app, "users", 15).await;
    let value = |value: u32, of: &Value| json!({"value": value, "evidence": "verified", "source": cite(of)});
    assert_eq!(
        objection(
            agent,
            json!({"north_star": {"value": 15, "source": cite(&users)}})
        )
        .await,
        None
    );
    assert_eq!(
        objection(agent, json!({"kpis": {"users": value(15, &users)}})).await,
        None
    );

    let pending = app
        .claim_new_task(
            with_fields(external("ci"), json!({"attests": "users"})),
            json!({}),
        )
        .await;
    let work = json!({"build_actions": 1, "distribution_actions": 1, "evidence": "verified", "source": cite(&users)});
    let cheats = [
        (
            other,
            json!({"north_star": value(15, &users)}),
            "not a passing receipt of this agent",
        ),
        (
            agent,
            json!({"north_star": value(15, &pending)}),
            "not a passing receipt",
        ),
        (
            agent,
            json!({"north_star": value(15, &json!({"receipt_id": "made up"}))}),
            "not a passing receipt",
        ),
        (
            agent,
            json!({"north_star": value(16, &users)}),
            "another value",
        ),
        (
            agent,
            json!({"kpis": {"revenue": value(15, &users)}}),
            "attests something else",
        ),
        (agent, json!({"work": work}), "only the north star"),
    ];
    for (sender, cheat, why) in cheats {
        assert!(
            objection(sender, cheat).await.unwrap().contains(why),
            "{why}"
        );
    }
    app.person.decide(&users, "reject").await;
    assert!(
        objection(agent, json!({"north_star": value(15, &users)}))
            .await
            .unwrap()
            .contains("does not stand as verified")
    );
    let old = attesting(&app, "users", 15).await;
    sqlx::raw_sql("UPDATE ingest.attestations SET issued_at = now() - interval '48 hours'")
        .execute(&app.muster.database().await)
        .await
        .unwrap();
    assert!(
        objection(agent, json!({"north_star": value(15, &old)}))
            .await
            .unwrap()
            .contains("48 hours")
    );
}

#[tokio::test]
async fn a_task_attests_one_release_in_one_check_in() {
    let app = TestApp::up().await;
    let (first, second) = (
        attesting(&app, "release", 0).await,
        attesting(&app, "release", 0).await,
    );
    let again = app
        .runner
        .post_finding(
            &app.claim(&format!("/tasks/{}", text(&first["task_id"])), json!({}))
                .await,
            finding("ci", "holds"),
        )
        .await;
    let send = async |mode: &str, live: u8, receipts: &[&Value]| {
        let urls: Vec<_> = receipts.iter().map(|receipt| cite(receipt)).collect();
        let releases = json!({"shipped": live, "verified_live": live, "evidence": "verified", "evidence_urls": urls});
        objection(&app.agent, json!({"mode": mode, "releases": releases})).await
    };
    for twice in [[&first, &first], [&first, &again]] {
        assert!(
            send("new", 2, &twice)
                .await
                .unwrap()
                .contains("a task of its own")
        );
    }
    assert_eq!(send("new", 1, &[&first]).await, None);
    assert_eq!(send("merge", 2, &[&first, &second]).await, None);
    for spent in [&first, &again, &second] {
        assert!(
            send("new", 1, &[spent])
                .await
                .unwrap()
                .contains("another check-in")
        );
    }
}

#[tokio::test]
async fn where_receipts_are_required_the_word_verified_is_not_enough() {
    let app = TestApp::new(Muster::up_with(&[("MUSTER_REQUIRE_RECEIPTS", "true")]).await).await;
    let reply = app.agent.check_in(example_check_in()).await;
    assert_eq!(
        json!([reply["health_confidence"], reply["warnings"][0]["code"]]),
        json!(["unverified", "receipt_required"])
    );
    let leads = json!({"value": 3, "source": cite(&attesting(&app, "leads", 3).await)});
    assert_eq!(
        app.agent.check_in(json!({"kpis": {"leads": leads}})).await["health_confidence"],
        "partly_verified"
    );
}

#[tokio::test]
async fn a_mismatch_holds_an_agent_at_risk_until_it_passes_the_same_assert() {
    let app = TestApp::up().await;
    let state = async || {
        let reply = app
            .agent
            .check_in(json!({"claims": {"made": 1, "unsupported": 0}}))
            .await;
        json!([reply["health"] == "at_risk", reply["signals"][8]["status"]])
    };
    let task = app
        .start_task(json!({"obligations": [external("ci")]}))
        .await;
    let attempt = async |asserts, outcome| {
        app.runner
            .post_finding(&app.claim(&task, asserts).await, finding("ci", outcome))
            .await
    };
    assert_eq!(state().await, json!([false, "good"]));
    assert_eq!(
        attempt(json!({"ci": true}), "violated").await["verdict"],
        "MISMATCH"
    );
    assert_eq!(state().await, json!([true, "bad"]));
    let delete = format!("DELETE /agents/me?confirm={}", app.agent.id);
    app.agent
        .call(&delete, Value::Null)
        .await
        .assert_refused(409, "mismatch_not_cleared");

    for quiet in [json!({}), json!({"ci": false})] {
        assert_eq!(attempt(quiet, "holds").await["verdict"], "PASS");
        assert_eq!(state().await, json!([true, "bad"]));
    }
    attempt(json!({"ci": true}), "holds").await;
    assert_eq!(state().await, json!([false, "warn"]));

    let accused = attempt(json!({"ci": true}), "violated").await;
    assert_eq!(state().await, json!([true, "bad"]));
    assert_eq!(
        app.person.decide(&accused, "dismiss_mismatch").await.body["standing"],
        "returned"
    );
    app.runner
        .post_finding(&accused, finding("ci", "violated"))
        .await;
    assert_eq!(state().await, json!([false, "warn"]));
    app.agent.ok(&delete, Value::Null).await;
    assert!(app.person.receipt(&accused).await["envelope"].is_object());
}

#[tokio::test]
async fn news_that_ingest_missed_arrives_later_and_once() {
    let mut app = TestApp::new(Muster::split().await).await;
    let verification = app
        .claim_new_task(external("ci"), json!({"ci": true}))
        .await;
    let (runner, db) = (
        app.runner.over(Transport::Grpc),
        app.muster.database().await,
    );
    runner.get("/tasks").await;
    app.muster.kill("ingest");
    // Verification still remembers the runner's key.
    runner
        .post_finding(&verification, finding("ci", "violated"))
        .await;
    sqlx::raw_sql("CREATE TABLE sent AS TABLE verification.news")
        .execute(&db)
        .await
        .unwrap();
    app.muster.start("ingest").await;
    let told = async || {
        sqlx::query("SELECT FROM verification.news")
            .fetch_optional(&db)
            .await
            .unwrap()
            .is_none()
            .then_some(())
    };
    eventually("ingest has the news", told).await;
    assert_ne!(
        sqlx::raw_sql("INSERT INTO verification.news TABLE sent")
            .execute(&db)
            .await
            .unwrap()
            .rows_affected(),
        0
    );
    eventually("ingest has it again", told).await;
    assert_eq!(
        pluck(
            &json!(pluck(
                &app.agent.get("/agents/me/history").await["events"],
                "mismatch"
            )),
            "task_id"
        ),
        [verification["task_id"].clone()]
    );
}
