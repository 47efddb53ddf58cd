//! The commands, behind a load balancer and with a proxy in their environment.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{http::StatusCode, response::IntoResponse};
use muster_test_support::{
    deployment::{ADMIN_KEY, Muster},
    files::{json_file, temp_path},
    mock_server::MockServer,
    process::{Exit, run_muster},
};
use serde_json::json;

/// Runs an owner's command against `url`.
async fn run(url: &str, args: &[&str], extra_env: &[(&str, &str)]) -> Exit {
    let config_home = temp_path().display().to_string();
    let env = [
        ("MUSTER_URL", url),
        ("MUSTER_API_KEY", ADMIN_KEY),
        ("XDG_CONFIG_HOME", &config_home),
    ];
    run_muster(args, &[&env, extra_env].concat()).await
}

const ADD_PROFILE: &[&str] = &["profile", "add", "ci", "--role", "platform"];

#[tokio::test]
async fn a_proxy_is_used_for_other_hosts_and_never_for_loopback() {
    let muster = Muster::up().await;
    let proxy = MockServer::start(|_| StatusCode::FORBIDDEN.into_response()).await;
    let env = [
        ("http_proxy", proxy.url.as_str()),
        ("HTTP_PROXY", &proxy.url),
        ("no_proxy", ""),
        ("NO_PROXY", ""),
    ];

    for url in [muster.url(), muster.url().replace("127.0.0.1", "localhost")] {
        let exit = run(&url, ADD_PROFILE, &env).await;
        assert_eq!(exit.code, 0, "{}", exit.printed);
    }
    assert_eq!(proxy.requests().len(), 0);

    let exit = run("http://muster.invalid", ADD_PROFILE, &env).await;
    assert!(exit.printed.contains("403 Forbidden"), "{}", exit.printed);
    assert_eq!(proxy.requests().len(), 1);
}

#[tokio::test]
async fn a_request_that_is_safe_to_repeat_outlasts_502_and_504() {
    let calls = Arc::new(AtomicUsize::new(0));
    let balancer = MockServer::start(move |_| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => (StatusCode::BAD_GATEWAY, "<h1>Bad Gateway</h1>").into_response(),
        1 => StatusCode::GATEWAY_TIMEOUT.into_response(),
        _ => r#"{"count": 1}"#.into_response(),
    })
    .await;
    let catalog = json_file(&json!({"items": [{"name": "lint"}]}));

    let exit = run(&balancer.url, &["catalog", "load", &catalog], &[]).await;

    assert_eq!(exit.code, 0, "{}", exit.printed);
    assert_eq!(balancer.requests().len(), 3);
}

#[tokio::test]
async fn a_write_that_could_be_done_twice_is_not_repeated_after_a_502() {
    let page = r#"{"error": "upstream closed"}"#;
    let balancer =
        MockServer::start(move |_| (StatusCode::BAD_GATEWAY, page).into_response()).await;

    let Exit { code, printed } = run(&balancer.url, ADD_PROFILE, &[]).await;

    assert_eq!(code, 1, "{printed}");
    assert!(printed.contains("502 Bad Gateway"), "{printed}");
    assert!(printed.contains("may have been carried out"), "{printed}");
    assert_eq!(balancer.requests().len(), 1);
}
