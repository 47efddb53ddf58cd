//! An agent that only sends telemetry gets verdicts on its items.

use muster_test_support::{
    client::Client, deployment::Muster, json::text, otlp::Record, time::clear_of_midnight,
};
use serde_json::{Value, json};

use super::records::{days_ago, mcp_call, model_request, send_logs, send_spans, verdict};

fn observed_only(item_ids: &[&str]) -> Value {
    json!({"item_ids": item_ids, "observed_only": true})
}

async fn fail_crm(muster: &Muster, agent: &Client, days: i64) {
    let calls = (0..3).map(|_| mcp_call("crm", "sync", false).at(days_ago(days)));
    send_logs(muster, agent, calls.collect()).await;
}

#[tokio::test]
async fn a_server_that_fails_on_two_days_is_marked_for_removal_until_it_is_adopted_anew() {
    clear_of_midnight().await;
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let adoption = observed_only(&["mcp:crm"]);
    agent.ok("POST /agents/me/items", adoption.clone()).await;

    fail_crm(&muster, &agent, 1).await;
    assert_ne!(verdict(&agent, "mcp:crm").await["rule"], "R3_failing");

    fail_crm(&muster, &agent, 0).await;
    let failing = verdict(&agent, "mcp:crm").await;
    assert_eq!(failing["rule"], "R3_failing");
    assert!(text(&failing["reason"]).contains("observed"), "{failing}");
    assert_eq!(agent.get("/agents/me").await["removals_to_confirm"], 1);

    // These failures are still on their way to the history when the item is removed.
    fail_crm(&muster, &agent, 0).await;
    fail_crm(&muster, &agent, 1).await;
    let removal = json!({"item_ids": ["mcp:crm"], "action": "remove"});
    agent.ok("POST /agents/me/items", removal).await;
    agent.ok("POST /agents/me/items", adoption).await;

    send_logs(&muster, &agent, vec![mcp_call("crm", "sync", true)]).await;
    assert_eq!(verdict(&agent, "mcp:crm").await["rule"], "R9_too_early");
}

#[tokio::test]
async fn a_skill_that_is_never_used_is_marked_on_the_fourteenth_active_day() {
    clear_of_midnight().await;
    let muster = Muster::up().await;

    // Telemetry reaches back only a week, so the first seven days come from an import.
    let at = |days| days_ago(days).to_rfc3339();
    let mut history = vec![json!({"at": at(20), "items": observed_only(&["skill:notes"])})];
    for days in (7..14).rev() {
        let day = days_ago(days).date_naive().to_string();
        history.push(json!({"at": at(days), "observed": {"day": day, "model_requests": 5}}));
    }
    let agent = muster.agent_with_history(json!(history)).await;

    let requests = (1..7).map(|days| model_request().at(days_ago(days)));
    send_logs(&muster, &agent, requests.collect()).await;
    assert_eq!(verdict(&agent, "skill:notes").await["rule"], "R9_too_early");

    send_logs(&muster, &agent, vec![model_request()]).await;
    assert_eq!(verdict(&agent, "skill:notes").await["rule"], "R2_unused");
}

#[tokio::test]
async fn an_item_is_judged_by_the_names_that_it_observes() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let observes = json!(["tool:lookup", "tool:sync"]);
    let adoption = json!({"item_ids": ["crm"], "observes": observes});
    let adopted = agent.ok("POST /agents/me/items", adoption).await;
    assert_eq!(adopted["items"][0]["observes"], observes);

    let calls = ["lookup", "sync", "sync"].map(|tool| Record::tool_span(tool).failed());
    send_spans(&muster, &agent, calls.into()).await;

    assert_eq!(verdict(&agent, "crm").await["rule"], "R3_failing");
}
