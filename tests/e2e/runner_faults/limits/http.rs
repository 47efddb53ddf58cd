//! Answers that are too long, and redirects that are too many.

use std::convert::Infallible;

use axum::{
    body::{Body, Bytes},
    response::{IntoResponse, Redirect, Response},
};
use futures_util::stream;
use muster_test_support::{
    json::text, misbehaving::gzip_bomb, mock_server::MockServer, reply::assert_verdict,
    time::eventually,
};
use serde_json::json;

use super::{assert_serves_under_the_cap, capped_app};

const MAX_BODY_BYTES: usize = 16 << 20;

fn endless_answer() -> Response {
    let chunk = Bytes::from(vec![b'x'; 64 << 10]);
    Body::from_stream(stream::repeat(Ok::<_, Infallible>(chunk))).into_response()
}

#[tokio::test]
async fn a_body_is_read_no_further_than_its_cap_and_is_not_inflated() {
    let bomb = gzip_bomb();
    let site = MockServer::start(move |request| match text(&request["path"]) {
        "/full" => vec![b'x'; MAX_BODY_BYTES].into_response(),
        "/over" => vec![b'x'; MAX_BODY_BYTES + 1].into_response(),
        "/gzip" => ([("content-encoding", "gzip")], bomb.clone()).into_response(),
        _ => endless_answer(),
    })
    .await;
    let app = capped_app().await;
    let search = async |path: &str, words: &str| {
        let http = json!({"url": format!("{}{path}", site.url), "contains": words});
        app.run_check(json!({"http": http})).await
    };

    assert_verdict(&search("/full", "x").await, "PASS", "200");
    assert_verdict(&search("/over", "x").await, "UNKNOWN", "cap of 16 MB");
    assert_verdict(&search("/endless", "x").await, "UNKNOWN", "cap of 16 MB");

    // The word is only in the inflated body, and the runner does not ask for compression.
    let compressed = search("/gzip", "findings").await;
    assert_verdict(&compressed, "FAIL", "not as expected");
    assert!(site.requests()[0]["headers"]["accept-encoding"].is_null());

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn a_check_follows_five_redirects_and_git_three() {
    // The path `/3/rest` redirects to `/2/rest`, and so on down to `/0/rest`.
    let site = MockServer::start(|request| {
        let (hops, rest) = text(&request["path"])[1..].split_once('/').unwrap();
        match hops.parse::<u32>().unwrap() {
            0 => "arrived".into_response(),
            hops => Redirect::temporary(&format!("/{}/{rest}", hops - 1)).into_response(),
        }
    })
    .await;
    let app = capped_app().await;
    let after =
        |hops: u32| json!({"http": {"url": format!("{}/{hops}/", site.url), "status": 200}});

    assert_verdict(&app.run_check(after(5)).await, "PASS", "200");
    let too_many = app.run_check(after(6)).await;
    assert_verdict(&too_many, "UNKNOWN", "too many redirects");

    let policy = json!({
        "repo": format!("{}/4/shop.git", site.url),
        "obligations": [{"id": "it", "command": {"run": "test -e file"}}],
    });
    let task = app.create_task("fix it", policy).await;
    let problem = app.wait_for_baseline_problem(&task).await;
    assert!(problem.contains("more than 3 redirects"), "{problem}");

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn a_webhook_is_delivered_to_a_receiver_whose_answer_never_ends() {
    let receiver = MockServer::start(|_| endless_answer()).await;
    let app = capped_app().await;
    let admin = app.muster.admin();
    let subscription = json!({"url": receiver.url});
    let webhook = admin.ok("POST /webhooks", subscription).await;

    let review = json!({"id": "it", "review": {"question": "Right?"}});
    app.claim_new_task(review, json!({})).await;

    let path = format!("/webhooks/{}/deliveries", text(&webhook["webhook_id"]));
    eventually("an event is delivered", async || {
        let listed = admin.get(&path).await;
        (listed["deliveries"][0]["status"] == "delivered").then_some(())
    })
    .await;

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn an_answer_that_stalls_is_given_up() {
    let stalled = || Body::from_stream(stream::pending::<Result<Bytes, Infallible>>());
    let site = MockServer::start(move |_| stalled().into_response()).await;
    let app = capped_app().await;

    let http = json!({"url": site.url, "contains": "x"});
    let obligation = json!({"http": http, "timeout_seconds": 1});
    assert_verdict(&app.run_check(obligation).await, "UNKNOWN", "timed out");

    assert_serves_under_the_cap(&app).await;
}
