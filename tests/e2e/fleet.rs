//! Agents' profiles, and the fleet list with its sweeper.

use chrono::TimeDelta;
use futures_util::future::join_all;
use muster_proto::rules::v1::Health;
use muster_test_support::{
    deployment::Muster,
    fixtures::example_check_in,
    json::pluck,
    time::{ago, eventually},
};
use serde_json::{Value, json};

#[tokio::test]
async fn the_sweeper_notices_silence_with_nobody_reading() {
    let muster = Muster::up().await;
    let nearly_two_days = TimeDelta::hours(48) - TimeDelta::seconds(3);
    muster
        .agent_with_history(
            json!([{"at": ago(nearly_two_days), "check_in": {"notes": "then silence"}}]),
        )
        .await;
    let db = muster.database().await;
    let silent = async || {
        let health: i32 = sqlx::query_scalar("SELECT health FROM ingest.states")
            .fetch_one(&db)
            .await
            .unwrap();
        (health == i32::from(Health::NoSignal)).then_some(())
    };
    assert!(silent().await.is_none());
    eventually("the stored health is no_signal", silent).await;
}

#[tokio::test]
async fn a_new_rulebook_has_the_whole_fleet_reassessed() {
    let mut muster = Muster::split().await;
    muster
        .agent()
        .await
        .check_in(json!({"incidents": {"destructive": 1, "wrong_entity": 0}}))
        .await;
    muster.kill("ingest");
    let sql = "UPDATE ingest.states SET rulebook_version = 0, summary = '\\x00', health = 5, reassess_at = NULL";
    sqlx::query(sql)
        .execute(&muster.database().await)
        .await
        .unwrap();
    muster.start("ingest").await;
    let admin = muster.admin();
    eventually("it is at risk again", async || {
        (admin.get("/agents").await["agents"][0]["health"] == "at_risk").then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_fleet_is_paged_filtered_and_searched() {
    let muster = Muster::up().await;
    for name in ["Alpha", "beta 100%", "gamma", "alphabet"] {
        let agent = muster.agent_with(json!({"name": name})).await;
        if name.len() > 5 {
            agent
                .check_in(json!({"work": {"build_actions": 1, "distribution_actions": 0}}))
                .await;
        }
    }
    let names = async |query: &str| {
        pluck(
            &json!(
                muster
                    .admin()
                    .list_all(&format!("/agents?page_size=1&{query}"), "agents")
                    .await
            ),
            "name",
        )
    };
    assert_eq!(names("").await, ["Alpha", "beta 100%", "gamma", "alphabet"]);
    assert_eq!(names("health=stalled").await, ["beta 100%", "alphabet"]);
    assert_eq!(names("health=no_signal&query=ALPHA").await, ["Alpha"]);
    assert_eq!(names("query=%25").await, ["beta 100%"]);
}

#[tokio::test]
async fn a_retried_registration_makes_no_twin() {
    let muster = Muster::up().await;
    let (platform, other) = (
        muster.client_with_role("platform").await,
        muster.client_with_role("platform").await,
    );
    let profile = json!({"name": "n", "external_id": 17});
    let replies = join_all((0..8).map(|_| platform.ok("POST /agents", profile.clone()))).await;
    assert!(
        replies
            .iter()
            .all(|reply| reply["agent_id"] == replies[0]["agent_id"])
    );
    assert_eq!(
        replies
            .iter()
            .filter(|reply| reply["api_key"].is_string() && reply["existing"] == false)
            .count(),
        1
    );
    assert_ne!(
        other.ok("POST /agents", profile).await["agent_id"],
        replies[0]["agent_id"]
    );
    assert_eq!(
        muster
            .admin()
            .list_all("/keys?role=agent", "keys")
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn a_patch_changes_only_what_it_names() {
    let muster = Muster::up().await;
    let agent = muster
        .agent_with(json!({"name": "n", "model": "m", "stage": "s", "gaps": ["g"], "git_emails": ["a@example.com"]}))
        .await;
    let patched = agent
        .ok(
            "PATCH /agents/me",
            json!({"model": "new", "stage": "", "gaps": []}),
        )
        .await;
    let found =
        json!(["name", "model", "stage", "gaps", "git_emails"].map(|field| &patched[field]));
    assert_eq!(found, json!(["n", "new", null, [], ["a@example.com"]]));
    assert_eq!(
        agent
            .call(
                "PATCH /agents/me",
                json!({"name": " ", "gaps": ["g".repeat(201)]})
            )
            .await
            .invalid_fields(),
        ["gaps[0]", "name"]
    );
}

#[tokio::test]
async fn deleting_takes_a_confirmation_and_leaves_nothing() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    agent
        .ok("POST /agents/me/items", json!({"item_ids": ["a"]}))
        .await;
    agent
        .with_header("idempotency-key", "k")
        .check_in(example_check_in())
        .await;
    assert_eq!(
        agent
            .call("DELETE /agents/me", Value::Null)
            .await
            .invalid_fields(),
        ["confirm"]
    );
    assert_eq!(
        agent
            .call("DELETE /agents/me?confirm=me", Value::Null)
            .await
            .invalid_fields(),
        ["confirm"]
    );

    agent
        .ok(
            &format!("DELETE /agents/me?confirm={}", agent.id),
            Value::Null,
        )
        .await;
    agent
        .call("GET /agents/me", Value::Null)
        .await
        .assert_refused(401, "unauthenticated");
    for table in [
        "actors",
        "keys",
        "agents",
        "states",
        "events",
        "item_choices",
        "replies",
    ] {
        let count = sqlx::query_scalar(sqlx::AssertSqlSafe(format!(
            "SELECT count(*) FROM ingest.{table}"
        )));
        assert_eq!(
            count.fetch_one(&muster.database().await).await.ok(),
            Some(0i64),
            "{table}"
        );
    }
}
