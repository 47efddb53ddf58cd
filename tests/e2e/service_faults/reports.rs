//! A report costs what it returns, however long the history is.

use chrono::TimeDelta;
use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    json::pluck,
    time::ago,
};
use serde_json::{Value, json};

const TEN_YEARS: i64 = 3650;

/// Each day's values are its number, counted from 1.
async fn agent_with_days(muster: &Muster, days: i64) -> Client {
    let mut events = vec![json!({
        "at": ago(TimeDelta::days(days + 1)),
        "goals": {"north_star": {"key": "users", "baseline": 0}},
    })];
    events.extend((1..=days).map(|day| {
        json!({
            "at": ago(TimeDelta::days(days + 1 - day)),
            "check_in": {"north_star": {"value": day}, "kpis": {"leads": day}},
        })
    }));
    muster.agent_with_history(json!(events)).await
}

async fn leads(agent: &Client, max_points: usize) -> Value {
    let path = format!("/agents/me/report?max_points={max_points}");
    agent.get(&path).await["kpi_series"][0].take()
}

async fn execute(muster: &Muster, sql: &'static str) {
    let db = muster.database().await;
    let done = sqlx::raw_sql(sql).execute(&db).await.unwrap();
    assert!(done.rows_affected() > 0, "{sql}");
}

#[tokio::test]
async fn a_report_reads_neither_old_events_nor_points_that_it_leaves_out() {
    let muster = Muster::up().await;
    let agent = agent_with_days(&muster, TEN_YEARS).await;

    let all = leads(&agent, 10_000).await;
    let days: Vec<i64> = (1..=TEN_YEARS).collect();
    assert_eq!(pluck(&all["points"], "value"), days);

    // A report that read any of these would fail.
    execute(&muster, r"UPDATE ingest.events SET body = '\xff'").await;
    let spoil = r"UPDATE ingest.series_chunks SET points = '\xff' WHERE last_point < 3640";
    execute(&muster, spoil).await;

    for (mode, value) in [("new", 1), ("merge", 2)] {
        let check_in = json!({"mode": mode, "kpis": {"leads": value}});
        agent.check_in(check_in).await;

        let latest = leads(&agent, 3).await;
        assert_eq!(pluck(&latest["points"], "value"), [3649, 3650, value]);
        assert_eq!(latest["earlier_points"], 3648);
    }
}

#[tokio::test]
async fn stored_series_that_are_lost_or_unreadable_are_rebuilt() {
    let muster = Muster::up().await;
    let agent = agent_with_days(&muster, 5).await;
    let expected = leads(&agent, 4).await;

    for damage in [
        "DELETE FROM ingest.series_outlines",
        r"UPDATE ingest.series_outlines SET builder = '\x7e'",
    ] {
        execute(&muster, damage).await;
        assert_eq!(leads(&agent, 4).await, expected, "{damage}");
    }

    execute(&muster, "DELETE FROM ingest.series_chunks").await;
    let incomplete = agent.call("GET /agents/me/report", Value::Null).await;
    incomplete.assert_refused(503, "unavailable");
    assert_eq!(leads(&agent, 4).await, expected);
}

#[tokio::test]
async fn two_replicas_store_the_same_series_at_once() {
    let muster = Muster::split().await;
    let replica = muster.replica("ingest").await;
    let here = agent_with_days(&muster, TEN_YEARS).await;
    let there = here.over(Transport::Grpc).on(&replica);

    let (first, second) = tokio::join!(leads(&here, 10_000), leads(&there, 10_000));

    assert_eq!(pluck(&first["points"], "value").len(), 3650);
    assert_eq!(first, second);
}
