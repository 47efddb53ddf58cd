//! When observed use enters an agent's history.

use muster_test_support::{
    deployment::Muster,
    fixtures::example_check_in,
    time::{clear_of_midnight, wait_until},
};
use serde_json::{Value, json};

use super::records::{days_ago, events, mcp_call, model_request, send_logs, tool, usage};

/// Waits without reading the history, which would have it written.
async fn wait_until_written(muster: &Muster) {
    wait_until("the use is in the history", async || {
        seconds_until_due(muster).await.is_none()
    })
    .await;
}

/// How many seconds remain until the history is to get today's use, if any is waiting.
async fn seconds_until_due(muster: &Muster) -> Option<f64> {
    sqlx::query_scalar("SELECT extract(epoch FROM due_at - now())::float8 FROM ingest.usage_days")
        .fetch_one(&muster.database().await)
        .await
        .unwrap()
}

#[tokio::test]
async fn the_first_use_of_a_day_is_written_at_once_and_more_after_an_hour() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let first = vec![mcp_call("crm", "a", true), mcp_call("wiki", "a", true)];
    send_logs(&muster, &agent, first).await;
    wait_until_written(&muster).await;

    let profile = agent.get("/agents/me").await;
    assert_ne!(profile["health"], "no_signal");
    assert!(profile["last_observed_at"].is_string());

    send_logs(&muster, &agent, vec![mcp_call("crm", "a", false)]).await;
    let wait = seconds_until_due(&muster).await.unwrap();
    assert!((3400.0..=3600.0).contains(&wait), "{wait}");

    sqlx::raw_sql("UPDATE ingest.usage_days SET due_at = now()")
        .execute(&muster.database().await)
        .await
        .unwrap();
    wait_until_written(&muster).await;
    let observations = events(&agent, "observed").await;
    assert_eq!(observations[1]["uses"], json!([tool("mcp:crm", 2, 1, 1)]));
}

#[tokio::test]
async fn a_check_in_a_report_or_an_export_takes_in_what_is_waiting_and_only_that() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    send_logs(&muster, &agent, vec![model_request()]).await;
    wait_until_written(&muster).await;

    send_logs(&muster, &agent, vec![model_request()]).await;
    agent.check_in(example_check_in()).await;
    let history = agent.get("/agents/me/history").await;
    assert_eq!(history["events"][1]["observed"]["model_requests"], 2);
    assert!(history["events"][2]["check_in"].is_object());

    send_logs(&muster, &agent, vec![model_request()]).await;
    agent.get("/agents/me/report").await;
    assert_eq!(seconds_until_due(&muster).await, None);

    send_logs(&muster, &agent, vec![model_request()]).await;
    for _ in 0..2 {
        assert_eq!(events(&agent, "observed").await.len(), 4);
    }
}

#[tokio::test]
async fn records_over_a_week_old_count_in_the_totals_alone() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;

    let old = mcp_call("crm", "lookup", true).at(days_ago(8));
    send_logs(&muster, &agent, vec![old]).await;

    let report = agent.get("/agents/me/report").await;
    assert_eq!(report["health"], "no_signal");
    assert_eq!(events(&agent, "observed").await, [] as [Value; 0]);
    assert_eq!(usage(&agent).await["total"]["tools"][0]["calls"], 1);
}

#[tokio::test]
async fn an_exported_history_with_observed_use_is_assessed_the_same_elsewhere() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let adoption = json!({"item_ids": ["crm"]});
    agent.ok("POST /agents/me/items", adoption).await;
    let calls = [0, 1, 2].map(|days| mcp_call("crm", "sync", false).at(days_ago(days)));
    send_logs(&muster, &agent, calls.into()).await;
    let report = agent.get("/agents/me/report").await;

    let history = agent.get("/agents/me/history").await;
    let copy = muster.agent_with_history(history["events"].clone()).await;

    let copied_report = copy.get("/agents/me/report").await;
    assert_eq!(report["verdicts"][0]["rule"], "R3_failing");
    assert_eq!(copied_report["verdicts"], report["verdicts"]);
}
