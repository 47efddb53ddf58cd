//! The official MCP client, which `python/mcp_agent.py` drives.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method},
};
use muster_test_support::{
    deployment::Muster, files::REPO_ROOT, fixtures::external, http::http_client, json::text,
    process::Process, tools::run_python_tool,
};
use serde_json::json;
use tokio::net::TcpListener;

#[tokio::test]
async fn the_official_mcp_client_joins_with_its_requests_spread_over_two_gateways() {
    let muster = Muster::split().await;
    let first = muster.process("gateway");
    let second = Process::muster(&["serve", "gateway", "--http", "127.0.0.1:0"], &muster.env);
    let url = start_balancer([muster.http.clone(), second.serving_address().await]).await;

    // The script joins twice, and claims a task each time.
    let first_task = create_task(&muster).await;
    let second_task = create_task(&muster).await;
    let script = format!("{REPO_ROOT}/tests/interop/python/mcp_agent.py");
    run_python_tool("python", &[&script, &url, &first_task, &second_task]).await;

    let logs = second.output() + &first.output();
    assert!(second.output().contains("trace_id"), "{logs}");
    assert!(!logs.to_lowercase().contains("mood"), "{logs}");
}

/// Starts a proxy that sends requests to each gateway in turn, and returns its MCP endpoint.
async fn start_balancer(gateways: [String; 2]) -> String {
    let turns = Arc::new(AtomicUsize::new(0));
    let forward = async move |method: Method, headers: HeaderMap, body: Bytes| {
        let gateway = &gateways[turns.fetch_add(1, Ordering::Relaxed) % gateways.len()];
        let response = http_client()
            .request(method, format!("http://{gateway}/mcp"))
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();

        let status = response.status();
        let headers = response.headers().clone();
        (status, headers, response.bytes().await.unwrap())
    };

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(forward)).into_future());

    url
}

/// Creates a task, and returns its id.
async fn create_task(muster: &Muster) -> String {
    let task = json!({"title": "t", "obligations": [external("ci")]});
    let created = muster.admin().ok("POST /tasks", task).await;

    text(&created["task_id"]).into()
}
