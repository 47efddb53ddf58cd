//! A runner whose way out is a proxy. The proxy here is a mock that answers by itself.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Redirect},
};
use muster_test_support::{
    app::TestApp,
    json::text,
    mock_server::MockServer,
    process::Process,
    reply::assert_verdict,
    time::{eventually, wait_until},
};
use serde_json::{Value, json};

/// `jo:hunter2`, as a proxy is sent it.
const AUTHORIZATION: &str = "Basic am86aHVudGVyMg==";

const LOOPBACK: &str = "127.0.0.0/8,::1";

fn spawn_runner(app: &TestApp, proxy: &MockServer, allowed: &str, no_proxy: &str) -> Process {
    let url = proxy.url.replace("//", "//jo:hunter2@");
    let env = [
        ("MUSTER_OUTBOUND_PROXY", url.as_str()),
        ("MUSTER_OUTBOUND_ALLOW", allowed),
        ("no_proxy", no_proxy),
    ];
    app.spawn_runner(&app.runner.key, "", &[], &env)
}

fn by_name(site: &MockServer) -> String {
    site.url.replace("127.0.0.1", "localhost")
}

fn http_check(url: &str, contains: &str) -> Value {
    json!({"http": {"url": url, "contains": contains}})
}

/// The reason for the first attempt's failure, which spares the wait for the later attempts.
async fn first_failure(app: &TestApp, url: &str) -> String {
    let obligation = json!({"id": "it", "http": {"url": url, "contains": "anything"}});
    let claimed = app.claim_new_task(obligation, json!({})).await;

    eventually("an attempt has broken", async || {
        let found = app.reload(&claimed).await;
        found["broken_attempts"][0].as_str().map(String::from)
    })
    .await
}

#[tokio::test]
async fn checks_git_and_setups_go_through_the_proxy_but_not_to_hosts_in_no_proxy() {
    let app = TestApp::up().await;
    let site = MockServer::start(|_| "direct".into_response()).await;
    let nearby = MockServer::start_on("127.0.0.2", |_| "direct".into_response()).await;
    let proxy = MockServer::start(|request| {
        if text(&request["path"]).starts_with("http://") {
            Html("<p>by proxy</p>").into_response()
        } else {
            StatusCode::FORBIDDEN.into_response()
        }
    })
    .await;
    let _runner = spawn_runner(&app, &proxy, LOOPBACK, "127.0.0.2");

    let named = by_name(&site);
    for obligation in [
        http_check(&named, "by proxy"),
        http_check(&site.url, "by proxy"),
        http_check(&nearby.url, "direct"),
        json!({"browser": {"url": named, "contains": "by proxy"}}),
        json!({"command": {"run": r#"test -z "$http_proxy$HTTPS_PROXY""#}}),
    ] {
        assert_verdict(&app.run_check(obligation).await, "PASS", "");
    }
    assert_eq!(
        proxy.requests()[0]["headers"]["proxy-authorization"],
        AUTHORIZATION
    );

    let download = format!("import urllib.request as r; r.urlretrieve('{named}/package', 'got')");
    let policy = json!({
        "setup": format!("python3 -c \"{download}\""),
        "obligations": [{"id": "it", "command": {"run": "grep 'by proxy' got"}}],
    });
    let task = app.start_task(policy).await;
    assert_eq!(
        app.claim_and_wait(&task, json!({})).await["verdict"],
        "PASS"
    );

    first_failure(&app, &named.replace("http:", "https:")).await;
    let tunnel = named.trim_start_matches("http://");
    assert!(
        proxy
            .requests()
            .iter()
            .any(|request| request["path"] == tunnel)
    );

    let repo = format!("{named}/shop.git");
    app.create_task("t", json!({"repo": repo})).await;
    wait_until("git has asked the proxy", async || {
        let requests = proxy.requests();
        requests
            .iter()
            .any(|request| text(&request["path"]).starts_with(&repo))
    })
    .await;
    assert_eq!(site.requests(), [Value::Null; 0]);
}

#[tokio::test]
async fn the_proxy_is_never_told_of_a_host_that_the_guard_refuses() {
    let app = TestApp::up().await;
    let private = MockServer::start(|_| "private".into_response()).await;
    let allowed = MockServer::start_on("127.0.0.2", |_| "direct".into_response()).await;
    let named = by_name(&private);
    let target = named.clone();
    let proxy = MockServer::start(move |_| Redirect::temporary(&target).into_response()).await;
    let _runner = spawn_runner(&app, &proxy, "127.0.0.2", "");

    let task = app
        .create_task("t", json!({"repo": format!("{named}/shop.git")}))
        .await;
    for url in [&named, &allowed.url] {
        let failure = first_failure(&app, url).await;
        assert!(
            failure.contains("localhost is not a public address"),
            "{failure}"
        );
    }
    let problem = app.wait_for_baseline_problem(&task).await;
    assert!(problem.contains("not a public address"), "{problem}");

    let requests = proxy.requests();
    assert!(!requests.is_empty());
    for request in requests {
        assert!(
            text(&request["path"]).starts_with(&allowed.url),
            "{request}"
        );
    }
    assert_eq!(private.requests(), [Value::Null; 0]);
}
