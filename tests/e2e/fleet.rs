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
    let history = json!([{
        "at": ago(nearly_two_days),
        "check_in": {"notes": "then silence"},
    }]);
    muster.agent_with_history(history).await;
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
    let sql = r"UPDATE ingest.states
                SET rulebook_version = 0, summary = '\x00', health = 5, reassess_at = NULL";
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
        let path = format!("/agents?page_size=1&{query}");
        let agents = muster.admin().list_all(&path, "agents").await;
        pluck(&json!(agents), "name")
    };
    assert_eq!(names("").await, ["Alpha", "beta 100%", "gamma", "alphabet"]);
    assert_eq!(names("health=stalled").await, ["beta 100%", "alphabet"]);
    assert_eq!(names("health=no_signal&query=ALPHA").await, ["Alpha"]);
    assert_eq!(names("query=%25").await, ["beta 100%"]);
}

#[tokio::test]
async fn a_retried_registration_makes_no_twin() {
    let muster = Muster::up().await;
    let platform = muster.client_with_role("platform").await;
    let other = muster.client_with_role("platform").await;

    let profile = json!({"name": "n", "external_id": 17});
    let replies = join_all((0..8).map(|_| platform.ok("POST /agents", profile.clone()))).await;

    for reply in &replies {
        assert_eq!(reply["agent_id"], replies[0]["agent_id"]);
    }
    let created = replies
        .iter()
        .filter(|reply| reply["api_key"].is_string() && reply["existing"] == false);
    assert_eq!(created.count(), 1);
    assert_ne!(
        other.ok("POST /agents", profile).await["agent_id"],
        replies[0]["agent_id"]
    );
    let keys = muster.admin().list_all("/keys?role=agent", "keys").await;
    assert_eq!(keys.len(), 2);
}

#[tokio::test]
async fn a_patch_changes_only_what_it_names() {
    let muster = Muster::up().await;

    let agent = muster
        .agent_with(json!({
            "name": "n",
            "model": "m",
            "stage": "s",
            "gaps": ["g"],
            "git_emails": ["a@example.com"],
        }))
        .await;

    let body = json!({"model": "new", "stage": "", "gaps": []});
    let patched = agent.ok("PATCH /agents/me", body).await;
    assert_eq!(patched["name"], "n");
    assert_eq!(patched["model"], "new");
    assert_eq!(patched["stage"], Value::Null);
    assert_eq!(patched["gaps"], json!([]));
    assert_eq!(patched["git_emails"], json!(["a@example.com"]));

    let body = json!({"name": " ", "gaps": ["g".repeat(201)]});
    let reply = agent.call("PATCH /agents/me", body).await;
    assert_eq!(reply.invalid_fields(), ["gaps[0]", "name"]);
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

    let reply = agent.call("DELETE /agents/me", Value::Null).await;
    assert_eq!(reply.invalid_fields(), ["confirm"]);

    let reply = agent
        .call("DELETE /agents/me?confirm=me", Value::Null)
        .await;
    assert_eq!(reply.invalid_fields(), ["confirm"]);

    let route = format!("DELETE /agents/me?confirm={}", agent.id);
    agent.ok(&route, Value::Null).await;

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
        let sql = format!("SELECT count(*) FROM ingest.{table}");
        let count: i64 = sqlx::query_scalar(sqlx::AssertSqlSafe(sql))
            .fetch_one(&muster.database().await)
            .await
            .unwrap();
        assert_eq!(count, 0, "{table}");
    }
}
