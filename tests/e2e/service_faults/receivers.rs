//! Webhook receivers that are slow, ask for a pause, or are gone.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chrono::{DateTime, TimeDelta, Utc};
use muster_test_support::{
    client::Client,
    deployment::Muster,
    json::{pluck, text},
    mock_server::MockServer,
    time::{eventually, wait_until},
};
use serde_json::{Value, json};
use sqlx::PgPool;

/// A deployment with one webhook.
struct Subscribed {
    muster: Muster,
    admin: Client,
    db: PgPool,
    /// The path of the webhook's deliveries.
    deliveries: String,
}

impl Subscribed {
    async fn to(receiver: &MockServer, format: &str) -> Self {
        let muster = Muster::up().await;
        let admin = muster.admin();
        let subscription = json!({"url": receiver.url, "format": format});
        let webhook = admin.ok("POST /webhooks", subscription).await;

        Subscribed {
            db: muster.database().await,
            deliveries: format!("/webhooks/{}/deliveries", text(&webhook["webhook_id"])),
            muster,
            admin,
        }
    }

    /// Queues events whose body is their type.
    async fn queue(&self, count: i32, event: &str) {
        let sql = "INSERT INTO ingest.deliveries (id, webhook_id, event, body)
                   SELECT gen_random_uuid(), id, $2, $2
                   FROM ingest.webhooks, generate_series(1, $1)";
        let insert = sqlx::query(sql).bind(count).bind(event);
        insert.execute(&self.db).await.unwrap();
    }

    async fn execute(&self, sql: &'static str) {
        sqlx::raw_sql(sql).execute(&self.db).await.unwrap();
    }

    async fn webhook(&self) -> Value {
        self.admin.get("/webhooks").await["webhooks"][0].take()
    }

    /// The deliveries with this status, once there are `count`.
    async fn wait_for(&self, count: usize, status: &str) -> Value {
        let path = format!("{}?status={status}", self.deliveries);
        eventually("the deliveries have that status", async || {
            let found = self.admin.list_all(&path, "deliveries").await;
            (found.len() == count).then(|| json!(found))
        })
        .await
    }
}

fn accept(_: &Value) -> Response {
    StatusCode::NO_CONTENT.into_response()
}

fn ask_for_a_pause(seconds: &'static str) -> Response {
    (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]).into_response()
}

/// A receiver that refuses its first request, and accepts the rest.
async fn refusing_once(refusal: fn() -> Response) -> MockServer {
    let has_refused = Arc::new(AtomicBool::new(false));
    MockServer::start(move |request| {
        if has_refused.swap(true, Ordering::SeqCst) {
            accept(request)
        } else {
            refusal()
        }
    })
    .await
}

#[tokio::test]
async fn a_429_pauses_the_whole_webhook_and_spends_no_attempt() {
    let receiver = refusing_once(|| ask_for_a_pause("2")).await;
    let app = Subscribed::to(&receiver, "json").await;

    let started = Instant::now();
    app.queue(1, "health.changed").await;
    wait_until("the webhook is paused", async || {
        app.webhook().await["paused_until"].is_string()
    })
    .await;
    app.queue(4, "health.changed").await;

    receiver.wait_for_requests(2).await;
    assert!(started.elapsed() >= Duration::from_secs(2));

    let delivered = app.wait_for(5, "delivered").await;
    assert_eq!(pluck(&delivered, "attempts"), [1; 5]);
    assert_eq!(receiver.requests().len(), 6);
}

#[tokio::test]
async fn a_pause_lasts_an_hour_at_most_and_is_followed_by_no_burst() {
    let receiver = MockServer::start(|_| ask_for_a_pause("86400")).await;
    let app = Subscribed::to(&receiver, "json").await;
    let wait_for_pause = async || -> DateTime<Utc> {
        eventually("the webhook is paused", async || {
            app.webhook().await["paused_until"].as_str()?.parse().ok()
        })
        .await
    };

    app.queue(1, "health.changed").await;
    let pause = wait_for_pause().await - Utc::now();
    assert!(pause > TimeDelta::minutes(58), "{pause}");
    assert!(pause <= TimeDelta::hours(1), "{pause}");

    app.queue(20, "health.changed").await;
    app.execute("UPDATE ingest.webhooks SET paused_until = now()")
        .await;
    wait_for_pause().await;
    assert_eq!(receiver.requests().len(), 2);
}

#[tokio::test]
async fn slack_is_sent_one_message_a_second_and_a_decision_goes_before_a_backlog() {
    let receiver = MockServer::start(accept).await;
    let app = Subscribed::to(&receiver, "slack").await;

    let started = Instant::now();
    app.queue(11_000, "health.changed").await;
    app.queue(1, "decision.needed").await;
    let sent_before = receiver.requests().len();

    // One more may have been on its way.
    let requests = receiver.wait_for_requests(sent_before + 3).await;
    let bodies = pluck(&json!(requests), "body");
    assert!(bodies[..sent_before + 2].contains(&json!("decision.needed")));
    assert!(started.elapsed().as_secs() >= requests.len() as u64 - 1);
}

#[tokio::test]
async fn deliveries_that_fail_together_are_not_retried_together() {
    let receiver = MockServer::start(|_| StatusCode::BAD_GATEWAY.into_response()).await;
    let app = Subscribed::to(&receiver, "json").await;
    app.queue(24, "health.changed").await;

    let sql = "SELECT extract(epoch FROM max(next_attempt_at) - min(next_attempt_at))::float8
               FROM ingest.deliveries
               HAVING min(attempts) = 1";
    let spread: f64 = eventually("each has failed once", async || {
        let query = sqlx::query_scalar(sql);
        query.fetch_optional(&app.db).await.unwrap()
    })
    .await;

    assert!(spread > 5.0, "{spread}");
}

#[tokio::test]
async fn a_410_disables_the_webhook_until_a_delivery_is_resent() {
    let receiver = refusing_once(|| StatusCode::GONE.into_response()).await;
    let app = Subscribed::to(&receiver, "slack").await;

    app.queue(3, "health.changed").await;
    let failed = app.wait_for(3, "failed").await;
    assert!(app.webhook().await["disabled_at"].is_string());

    let agent = app.muster.agent().await;
    agent.check_in(json!({"notes": "changes its health"})).await;
    let listed = app.admin.list_all(&app.deliveries, "deliveries").await;
    assert_eq!(listed.len(), 3);
    assert_eq!(receiver.requests().len(), 1);

    let delivery = text(&failed[0]["delivery_id"]);
    let resend = format!("POST {}/{delivery}/resend", app.deliveries);
    app.admin.ok(&resend, json!({})).await;

    app.wait_for(1, "delivered").await;
    assert_eq!(app.webhook().await["disabled_at"], Value::Null);
}
