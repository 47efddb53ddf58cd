//! How much of a server one key, or one address, may use.

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use muster_test_support::{client::Transport, deployment::Muster, fixtures::example_check_in};
use serde_json::{Value, json};

#[tokio::test]
async fn a_key_of_a_fleet_has_100_times_the_rate_and_an_ipv6_network_has_one_rate() {
    let muster = Muster::up_with(&[
        ("MUSTER_RATE_LIMIT_PER_MINUTE", "1"),
        ("MUSTER_TRUSTED_PROXIES", "127.0.0.1"),
    ])
    .await;
    muster.cap_memory();

    let platform = muster.client_with_role("platform").await;
    for _ in 0..100 {
        platform.get("/agents").await;
    }
    platform
        .call("GET /agents", Value::Null)
        .await
        .assert_refused(429, "rate_limit_exceeded");

    let status_for = async |address| {
        let proxy = muster
            .client(Transport::Http)
            .with_header("x-forwarded-for", address);
        proxy.call("GET /rules", Value::Null).await.status
    };
    assert_eq!(status_for("2001:db8:0:0::1").await, 200);
    assert_eq!(status_for("2001:db8:0:0:ffff::2").await, 429);
    assert_eq!(status_for("2001:db8:0:1::1").await, 200);
}

#[tokio::test]
async fn a_key_holds_two_thirds_of_the_polls_for_jobs_and_an_address_eight_ninths() {
    const PLACES: usize = 18;

    let muster = Muster::up_with(&[("MUSTER_MAX_IN_FLIGHT", &PLACES.to_string())]).await;
    muster.cap_memory();
    let mut waiting = Vec::new();

    // The third key has no polls yet, so only its address's share can refuse it.
    for share in [12, 4, 0] {
        let runner = muster.client_with_role("runner").await;
        let poll = |_| {
            let runner = runner.over(Transport::Grpc);
            let request = json!({"wait_seconds": 30});
            async move { runner.call("POST /jobs/lease", request).await }
        };

        let mut polls: FuturesUnordered<_> = (0..=share).map(poll).collect();
        let first_back = polls.next().await.unwrap();
        first_back.assert_refused(503, "overloaded");
        assert_eq!(first_back.retry_after(), 1);
        waiting.push(polls);
    }

    muster.agent().await.check_in(example_check_in()).await;

    for polls in &mut waiting {
        let answered = polls.next().now_or_never().flatten();
        assert!(answered.is_none(), "{answered:?}");
    }
}
