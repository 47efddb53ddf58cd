//! More requests than a server has room for.

use std::time::{Duration, Instant};

use futures_util::{
    StreamExt,
    future::join_all,
    stream::{self, FuturesUnordered},
};
use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    fixtures::example_check_in,
};

const CHECK_IN: &str = "POST /agents/me/checkins";

/// Two thirds of sixteen places.
const SHARE_OF_A_KEY: usize = 11;

/// Half of these go over HTTP, and then half over gRPC.
const FLOOD_REQUESTS: usize = 4000;
const FLOOD_CONCURRENCY: usize = 200;

#[tokio::test]
async fn a_flood_on_a_stuck_database_is_refused_quickly_in_bounded_memory() {
    let muster = Muster::up_with(&[
        ("MUSTER_MAX_IN_FLIGHT", "16"),
        ("MUSTER_DATABASE_CONNECTIONS", "24"),
    ])
    .await;
    muster.cap_memory();
    let agent = muster.agent().await;
    let db = muster.database().await;
    agent.check_in(example_check_in()).await;
    let memory_before = muster.process("up").peak_megabytes();

    let mut blocker = db.begin().await.unwrap();
    let lock = sqlx::raw_sql("LOCK ingest.states");
    lock.execute(&mut *blocker).await.unwrap();

    // Whichever request finds a free place keeps it, so the one that comes back shows that the
    // key has had its share.
    let mut pending: FuturesUnordered<_> = (0..=SHARE_OF_A_KEY)
        .map(|_| agent.call(CHECK_IN, example_check_in()))
        .collect();
    let first_back = pending.next().await.unwrap();
    first_back.assert_refused(503, "overloaded");

    let flood_and_unblock = async {
        assert_flood_is_refused_quickly(&agent).await;
        blocker.rollback().await.unwrap();
    };
    let (admitted, ()) = tokio::join!(pending.collect::<Vec<_>>(), flood_and_unblock);
    assert!(admitted.iter().all(|reply| reply.status == 200));

    // These are 640 MB in all, and each is just inside the limit for one request.
    let admin = muster.admin();
    let import = format!("POST /agents/{}/history", agent.id);
    let large = join_all((0..40).map(|_| admin.send_http(&import, vec![b'x'; 16_000_000]))).await;
    assert!(
        large
            .iter()
            .all(|reply| matches!(reply.status, 0 | 400 | 503))
    );
    assert!(large.iter().any(|reply| reply.status == 503));

    // Only Linux tells a process's peak memory.
    if cfg!(target_os = "linux") {
        let before = memory_before.unwrap();
        let after = muster.process("up").peak_megabytes().unwrap();
        println!("memory rose from {before} MB to {after} MB");
        assert!(after - before < 250);
    }

    let events = agent.list_all("/agents/me/history", "events").await;
    assert_eq!(events.len(), 1 + SHARE_OF_A_KEY);
}

async fn assert_flood_is_refused_quickly(agent: &Client) {
    let time_one_refusal = async |number: usize| {
        let started = Instant::now();
        let transport = if number < FLOOD_REQUESTS / 2 {
            Transport::Http
        } else {
            Transport::Grpc
        };

        let client = agent.over(transport);
        let reply = client.call(CHECK_IN, example_check_in()).await;
        reply.assert_refused(503, "overloaded");
        assert_eq!(reply.retry_after(), 1);

        started.elapsed()
    };

    let mut waits: Vec<Duration> = stream::iter(0..FLOOD_REQUESTS)
        .map(time_one_refusal)
        .buffer_unordered(FLOOD_CONCURRENCY)
        .collect()
        .await;
    waits.sort();

    let median = waits[FLOOD_REQUESTS / 2];
    let longest = waits[FLOOD_REQUESTS - 1];
    println!("refused in {median:?} at the median, and {longest:?} at most");
    assert!(median < Duration::from_secs(2));
}
