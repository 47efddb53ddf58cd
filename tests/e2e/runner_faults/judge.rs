//! A model's endpoint that is busy, fails, or answers in another shape.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use muster_test_support::{
    app::TestApp, json::text, mock_server::MockServer, repo::Repo, time::eventually,
};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const API_KEY: &str = "sk-test-key";

/// Has a judge with these settings weigh a large change, and returns the verification once
/// `is_ready` says so.
async fn judge(url: &str, settings: &str, is_ready: fn(&Value) -> bool) -> Value {
    let app = TestApp::with_runner("").await;
    let config = format!("[judge]\nurl = {url:?}\nmodel = 'm'\napi_key = {API_KEY:?}\n{settings}");
    let env = [("MUSTER_OUTBOUND_ALLOW", "127.0.0.1")];
    let _judge = app.spawn_runner(&app.judge.key, &config, &["--judge"], &env);

    let repo = Repo::new(&[]);
    let obligation = json!({"id": "it", "judgment": {"question": "Is it right?"}});
    let policy = json!({"repo": repo.dir, "obligations": [obligation]});
    let task = app.start_pinned_task(policy).await;
    let commit = repo.commit(&[("prices", &"ten euros\n".repeat(5000))]);
    let route = format!("POST {task}/claims");
    let claimed = app.agent.ok(&route, json!({"commit": commit})).await;

    eventually("the judge has reported", async || {
        Some(app.reload(&claimed).await).filter(is_ready)
    })
    .await
}

fn has_broken(verification: &Value) -> bool {
    verification["broken_attempts"][0].is_string()
}

fn answer_in_parts() -> Response {
    let parts = json!([
        {"type": "thinking", "thinking": "Let me see."},
        {"type": "text", "text": r#"{"stance": "supports", "#},
        {"type": "text", "text": r#""reason": "It is right."}"#},
    ]);
    let body = json!({"choices": [{"message": {"content": parts}}]});
    body.to_string().into_response()
}

#[tokio::test]
async fn a_judge_waits_as_asked_keeps_to_its_prompt_size_and_reads_an_answer_in_parts() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let recorded = times.clone();
    let model = MockServer::start(move |_| {
        let mut times = recorded.lock().unwrap();
        times.push(Instant::now());
        match times.len() {
            1 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "2")]).into_response(),
            _ => answer_in_parts(),
        }
    })
    .await;

    let is_answered = |found: &Value| found["checks"][0]["finding_count"] == 1;
    let judged = judge(&model.url, "evidence_kb = 8", is_answered).await;

    assert_eq!(judged["checks"][0]["detail"], "It is right.");
    assert_eq!(judged["broken_attempts"], json!([]));
    let times = times.lock().unwrap().clone();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
    let sent = model.requests();
    let prompt = text(&sent[1]["body"]);
    assert!(prompt.contains("ten euros") && prompt.len() < 8 << 10);
}

#[tokio::test]
async fn the_cause_in_an_error_body_is_passed_on_without_the_key() {
    let model = MockServer::start(|_| {
        let body = json!({"error": {"message": format!("{API_KEY} has no credit")}});
        (StatusCode::PAYMENT_REQUIRED, body.to_string()).into_response()
    })
    .await;

    let judged = judge(&model.url, "", has_broken).await;

    let cause = text(&judged["broken_attempts"][0]);
    assert!(
        cause.ends_with("402 Payment Required: [hidden] has no credit"),
        "{cause}"
    );
}

#[tokio::test]
async fn a_silent_model_gets_the_configured_time() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());

    let judged = judge(&url, "timeout_seconds = 1", has_broken).await;

    assert!(text(&judged["broken_attempts"][0]).contains("did not answer in 1 s"));
}
