//! Records that the tests send, and shorthands for reading what came of them.

use chrono::{DateTime, TimeDelta, Utc};
use muster_test_support::{
    client::Client,
    deployment::Muster,
    otlp::{Export, Record, Wire},
};
use serde_json::{Value, json};

pub fn days_ago(days: i64) -> DateTime<Utc> {
    Utc::now() - TimeDelta::days(days)
}

/// Claude Code's log record of a call to an MCP server, with the details that name it.
pub fn mcp_call(server: &str, tool: &str, is_success: bool) -> Record {
    let parameters = json!({"mcp_server_name": server, "mcp_tool_name": tool});
    Record::claude_tool_result("mcp_tool", is_success)
        .with(json!({"tool_parameters": parameters.to_string()}))
}

pub fn model_request() -> Record {
    Record::claude_api_request("claude-sonnet-4-6", 1000, 20)
}

pub async fn send_logs(muster: &Muster, agent: &Client, records: Vec<Record>) {
    let exporter = muster.exporter(agent, Wire::Protobuf);
    exporter.ok(&Export::logs(records)).await;
}

pub async fn send_spans(muster: &Muster, agent: &Client, records: Vec<Record>) {
    let exporter = muster.exporter(agent, Wire::Protobuf);
    exporter.ok(&Export::spans(records)).await;
}

/// The agent's use on all the days that are kept.
pub async fn usage(agent: &Client) -> Value {
    agent.get("/agents/me/usage?from=2020-01-01").await
}

pub fn tool(name: &str, calls: u32, successes: u32, failures: u32) -> Value {
    json!({"name": name, "calls": calls, "successes": successes, "failures": failures})
}

/// The contents of the agent's events of one kind, oldest first.
pub async fn events(agent: &Client, kind: &str) -> Vec<Value> {
    let history = agent.list_all("/agents/me/history", "events").await;
    let of_kind = history.iter().filter_map(|event| event.get(kind));
    of_kind.cloned().collect()
}

pub async fn verdict(agent: &Client, item_id: &str) -> Value {
    let report = agent.get("/agents/me/report").await;
    let mut verdicts = report["verdicts"].as_array().unwrap().iter();
    let found = verdicts.find(|verdict| verdict["item_id"] == item_id);
    found.unwrap().clone()
}
