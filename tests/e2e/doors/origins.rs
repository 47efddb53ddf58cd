//! Web pages that send requests: a stranger's, and the dashboard's own behind a proxy.

use muster_test_support::{client::Transport, deployment::Muster, http::http_client};
use serde_json::json;

#[tokio::test]
async fn a_page_whose_name_was_pointed_at_loopback_cannot_register_an_agent() {
    let muster = Muster::up_with(&[("MUSTER_ALLOWED_HOSTS", "dev.test")]).await;
    let register_from = async |host: &str| {
        let page = muster
            .client(Transport::Http)
            .with_header("host", host)
            .with_header("origin", &format!("http://{host}"));
        page.call("POST /agents", json!({"name": "a"})).await
    };

    let refusal = register_from("rebound.test:8080").await;
    refusal.assert_refused(403, "cross_origin");
    assert!(refusal.body.to_string().contains("MUSTER_PUBLIC_URL"));
    assert_eq!(muster.admin().get("/agents").await["agents"], json!([]));

    for own in ["localhost:8080", "dev.test", &muster.http] {
        assert_eq!(register_from(own).await.status, 201, "{own}");
    }

    let over_mcp = http_client()
        .post(format!("{}/mcp", muster.url()))
        .header("host", "rebound.test")
        .header("origin", "http://rebound.test");
    assert_eq!(over_mcp.send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn a_person_signs_in_behind_a_proxy_that_rewrites_the_host() {
    let muster = Muster::up_with(&[("MUSTER_PUBLIC_URL", "https://muster.test")]).await;
    let person = muster.client_with_role("person").await;
    let browser = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none());

    let response = browser
        .build()
        .unwrap()
        .post(format!("{}/sign-in", muster.url()))
        .header("origin", "https://muster.test")
        .body(format!("key={}", person.key))
        .send()
        .await
        .unwrap();

    assert_eq!(response.status(), 303);
    assert!(response.headers().contains_key("set-cookie"));
}
