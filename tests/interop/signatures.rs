//! Muster's signatures, checked by other people's libraries.

use std::fs::File;

use axum::{http::StatusCode, response::IntoResponse};
use base64::{Engine, prelude::BASE64_STANDARD};
use muster_test_support::{
    app::TestApp,
    client::Transport,
    deployment::Muster,
    files::json_file,
    fixtures::{external, finding},
    json::{text, with_fields},
    mock_server::MockServer,
    tools::tool,
};
use serde_json::{Value, json};

#[tokio::test]
async fn securesystemslib_accepts_a_receipt_and_refuses_a_forged_one() {
    let mut app = TestApp::up().await;
    let claimed = app
        .claim_new_task(external("ci"), json!({"ci": true}))
        .await;
    let holds = finding("ci", "holds");
    let verification = app.runner.post_finding(&claimed, holds).await;

    let envelope = app.agent.receipt(&verification).await["envelope"].take();
    let key = app.muster.client(Transport::Http).get("/log/key").await;
    app.muster.kill("up");

    let genuine = json!({"envelope": envelope, "key": key});
    assert!(library_accepts("receipt", &genuine));

    let mut payload = BASE64_STANDARD.decode(text(&envelope["payload"])).unwrap();
    payload[100] ^= 1;
    let mut forged = genuine;
    forged["envelope"]["payload"] = BASE64_STANDARD.encode(payload).into();
    assert!(!library_accepts("receipt", &forged));
}

#[tokio::test]
async fn standardwebhooks_accepts_a_delivery_and_refuses_a_changed_one() {
    let muster = Muster::up().await;
    let agent = muster.agent().await;
    let receiver = MockServer::start(|_| StatusCode::NO_CONTENT.into_response()).await;
    let subscription = json!({"url": receiver.url});
    let webhook = muster.admin().ok("POST /webhooks", subscription).await;

    // Adopting an item changes its verdict, which is an event.
    let adoption = json!({"item_ids": ["a"]});
    agent.ok("POST /agents/me/items", adoption).await;
    let request = receiver.wait_for_requests(1).await.remove(0);

    let genuine = with_fields(request, json!({"secret": webhook["secret"]}));
    assert!(library_accepts("webhook", &genuine));

    let changed = with_fields(genuine, json!({"body": "{}"}));
    assert!(!library_accepts("webhook", &changed));
}

/// Whether the library for this kind of signature accepts it. Any other failure is a panic.
fn library_accepts(kind: &str, signed: &Value) -> bool {
    let output = tool("python")
        .args(["tests/interop/python/verify_signature.py", kind])
        .stdin(File::open(json_file(signed)).unwrap())
        .output()
        .expect("run `make test-all` once, to install the Python libraries");
    let stderr = String::from_utf8_lossy(&output.stderr);

    assert!(
        output.status.success() || stderr.contains("VerificationError"),
        "{stderr}"
    );
    output.status.success()
}
