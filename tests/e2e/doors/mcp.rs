//! MCP as real clients speak it, and replies that suit a model.

use chrono::TimeDelta;
use muster_test_support::{
    deployment::Muster, fixtures::example_check_in, http::http_client, json::text,
    misbehaving::hold_connections, time::ago,
};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;

/// Calls a tool, and returns the text that a model is shown.
async fn call(muster: &Muster, tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let sent = http_client().post(format!("{}/mcp", muster.url()));

    let response = sent.json(&request).send().await.unwrap();
    let body = response.text().await.unwrap();
    let reply: Value = serde_json::from_str(&body).unwrap();

    let shown = text(&reply["result"]["content"][0]["text"]);
    assert!(body.contains(&format!(r#""structuredContent":{shown}"#)));
    shown.into()
}

#[tokio::test]
async fn a_client_is_served_whatever_it_accepts_and_with_a_slash_too() {
    let muster = Muster::up().await;
    let params = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let body = body.to_string();

    for path in ["/mcp", "/mcp/"] {
        for accept in ["accept: application/json\r\n", "accept: */*\r\n", ""] {
            let request = format!(
                "POST {path} HTTP/1.1\r\nhost: muster\r\n{accept}connection: close\r\n\
                 content-length: {}\r\n\r\n{body}",
                body.len()
            );
            let mut streams = hold_connections(&muster, 1, &request).await;
            let mut answer = String::new();
            streams[0].read_to_string(&mut answer).await.unwrap();

            assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
            assert!(answer.contains("serverInfo"), "{answer}");
        }
    }
}

#[tokio::test]
async fn a_years_report_is_a_few_kilobytes_unless_more_is_asked_for() {
    let muster = Muster::up().await;
    let items: Vec<_> = (0..40).map(|number| format!("tool-{number}")).collect();
    let kpis: Map<_, _> = (0..20).map(|it| (format!("kpi_{it}"), json!(it))).collect();

    let began = ago(TimeDelta::days(366));
    let mut events = vec![
        json!({"at": began, "goals": {"north_star": {"key": "users", "baseline": 5}}}),
        json!({"at": began, "items": {"item_ids": items[..20]}}),
        json!({"at": began, "items": {"item_ids": items[20..]}}),
    ];
    for day in (1..=365).rev() {
        let check_in = json!({"north_star": day, "kpis": kpis});
        events.push(json!({"at": ago(TimeDelta::days(day)), "check_in": check_in}));
    }
    let key = muster.agent_with_history(events.into()).await.key;

    let short = call(&muster, "get_report", json!({"api_key": key})).await;
    assert!(short.len() < 7000, "{} bytes: {short}", short.len());
    assert!(short.starts_with(r#"{"health":"#), "{short}");
    assert!(short.contains("35 of verdicts"), "{short}");

    let asked = json!({"api_key": key, "max_points": 30});
    let whole: Value = serde_json::from_str(&call(&muster, "get_report", asked).await).unwrap();
    assert_eq!(whole["verdicts"].as_array().unwrap().len(), 40);
    assert_eq!(whole["kpi_series"][19]["earlier_points"], 335);
}

#[tokio::test]
async fn advice_names_tools_and_a_refused_key_names_its_argument() {
    let muster = Muster::up().await;
    let mut check_in = example_check_in();
    check_in["api_key"] = muster.agent().await.key.into();

    let reply = call(&muster, "check_in", check_in).await;
    assert!(reply.contains("the set_goals tool"), "{reply}");
    assert!(!reply.contains("/api/v1"), "{reply}");

    for arguments in [json!({}), json!({"api_key": "wrong"})] {
        let refusal = call(&muster, "get_report", arguments).await;
        assert!(refusal.contains("the api_key argument"), "{refusal}");
    }

    let huge = call(
        &muster,
        "get_report",
        json!({"api_key": "a".repeat(100_000)}),
    )
    .await;
    assert!(huge.contains("header_too_large"), "{huge}");
}
