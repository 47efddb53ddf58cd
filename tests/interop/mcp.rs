//! The official MCP client.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method},
};
use muster_test_support::{
    deployment::Muster, files::REPO_ROOT, fixtures::external, json::text, process::Process,
    tools::run_python_tool,
};
use serde_json::json;

#[tokio::test]
async fn the_official_mcp_client_joins_with_its_requests_spread_over_two_gateways() {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let muster = Muster::split().await;
    let second = Process::muster(&["serve", "gateway", "--http", "127.0.0.1:0"], &muster.env);
    let gateways = [
        muster.http.clone(),
        second.address_after(r#""address":""#).await,
    ];
    let balance = async move |method: Method, headers: HeaderMap, body: Bytes| {
        let url = format!(
            "http://{}/mcp",
            gateways[TURN.fetch_add(1, Ordering::Relaxed) % 2]
        );
        let client = reqwest::Client::builder()
            .tls_certs_only([])
            .build()
            .unwrap();
        let reply = client
            .request(method, url)
            .headers(headers)
            .body(body)
            .send()
            .await
            .unwrap();
        (
            reply.status(),
            reply.headers().clone(),
            reply.bytes().await.unwrap(),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(balance)).into_future());

    let task = async || {
        muster
            .admin()
            .ok(
                "POST /tasks",
                json!({"title": "t", "obligations": [external("ci")]}),
            )
            .await["task_id"]
            .take()
    };
    run_python_tool(
        "python",
        &[
            &format!("{REPO_ROOT}/tests/interop/python/mcp_agent.py"),
            &url,
            text(&task().await),
            text(&task().await),
        ],
    )
    .await;
    let logs = second.output() + &muster.process("gateway").output();
    assert!(
        second.output().contains("trace_id") && !logs.to_lowercase().contains("mood"),
        "{logs}"
    );
}
