//! Rate limits.

use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    files::temp_path,
    fixtures::example_check_in,
};
use serde_json::{Value, json};

const LIMIT: (&str, &str) = ("MUSTER_RATE_LIMIT_PER_MINUTE", "5");

/// Calls the route with each client in turn, and returns the statuses.
async fn statuses(clients: &[&Client], route: &str) -> Vec<u16> {
    let mut statuses = Vec::new();
    for client in clients {
        statuses.push(client.call(route, Value::Null).await.status);
    }

    statuses
}

#[tokio::test]
async fn replicas_and_doors_share_the_limit_of_a_key() {
    let muster = Muster::split_with(&[LIMIT]).await;
    let agent = muster.agent().await;
    let replica = muster.replica("ingest").await;

    let elsewhere = agent.over(Transport::Grpc).on(&replica);

    let in_turn = [&agent, &elsewhere, &agent, &elsewhere, &agent];
    assert_eq!(statuses(&in_turn, "GET /agents/me").await, [200; 5]);

    for client in [&agent, &elsewhere] {
        let refusal = client
            .call("POST /agents/me/checkins", example_check_in())
            .await;

        refusal.assert_refused(429, "rate_limit_exceeded");
        assert!((1..=60).contains(&refusal.retry_after()));
    }

    let reply = muster
        .admin()
        .get(&format!("/agents/{}/history", agent.id))
        .await;
    assert_eq!(reply["events"], json!([]));
    assert_eq!(
        statuses(&[&muster.agent().await], "GET /agents/me").await,
        [200]
    );
    assert_eq!(
        statuses(&[&muster.admin(); 10], "GET /agents").await,
        [200; 10]
    );
}

#[tokio::test]
async fn without_a_key_the_address_is_limited_and_only_a_listed_proxy_can_name_it() {
    let from = |muster: &Muster, n: u8| {
        muster
            .client(Transport::Http)
            .with_header("x-forwarded-for", &format!("192.0.2.{n}"))
    };

    let direct = Muster::up_with(&[LIMIT]).await;
    direct.cap_memory();
    let forged = direct
        .client(Transport::Grpc)
        .with_header("muster-client-address", "192.0.2.9");
    let callers = [
        &from(&direct, 1),
        &from(&direct, 2),
        &from(&direct, 3),
        &forged,
        &forged.with_key("wrong"),
        &forged,
    ];
    assert_eq!(
        statuses(&callers, "GET /rules").await,
        [200, 200, 200, 200, 401, 429]
    );

    let proxied = Muster::up_with(&[LIMIT, ("MUSTER_TRUSTED_PROXIES", "127.0.0.1")]).await;
    let busy = &from(&proxied, 1);
    let quiet = &from(&proxied, 2);
    assert_eq!(
        statuses(&[busy, busy, busy, busy, busy, busy, quiet], "GET /rules").await,
        [200, 200, 200, 200, 200, 429, 200]
    );
}

#[tokio::test]
async fn without_redis_check_ins_go_on_under_a_limit_in_the_process() {
    let missing = format!("redis+unix://{}", temp_path().display());
    let muster = Muster::up_with(&[LIMIT, ("MUSTER_REDIS_URL", &missing)]).await;
    muster.cap_memory();
    let agent = muster.agent().await;
    agent.check_in(example_check_in()).await;
    assert_eq!(
        statuses(&[&agent; 5], "GET /agents/me").await,
        [200, 200, 200, 200, 429]
    );
}

#[tokio::test]
async fn a_limit_of_zero_is_no_limit() {
    let muster = Muster::up_with(&[("MUSTER_RATE_LIMIT_PER_MINUTE", "0")]).await;

    assert_eq!(
        statuses(&[&muster.agent().await; 130], "GET /agents/me").await,
        [200; 130]
    );
}
