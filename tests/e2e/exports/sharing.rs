//! Exports have a rate limit and a budget of their own.

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use muster_test_support::{
    client::{Client, Transport},
    deployment::Muster,
    fixtures::example_check_in,
    otlp::{Signal, Totals, Wire},
};
use serde_json::Value;
use tonic::Code;

use super::{ONE_TURN, new_spans};

#[tokio::test]
async fn exports_and_other_calls_do_not_use_up_each_others_rate() {
    let muster = Muster::up_with(&[
        ("MUSTER_RATE_LIMIT_PER_MINUTE", "2"),
        ("MUSTER_EXPORT_RATE_LIMIT_PER_MINUTE", "3"),
    ])
    .await;
    let use_up_calls = async |agent: &Client| {
        agent.check_in(example_check_in()).await;
        agent.get("/agents/me").await;
        let refusal = agent.call("GET /agents/me", Value::Null).await;
        refusal.assert_refused(429, "rate_limit_exceeded");
    };
    let use_up_exports = async |agent: &Client| {
        for wire in Wire::ALL {
            muster.exporter(agent, wire).ok(&new_spans()).await;
        }
        for wire in Wire::ALL {
            let answer = muster.exporter(agent, wire).send(&new_spans()).await;
            answer.assert_status(429, Code::ResourceExhausted);
            assert!(answer.retry_after_seconds.is_some(), "{answer:?}");
        }
    };

    let exports_first = muster.agent().await;
    use_up_exports(&exports_first).await;
    use_up_calls(&exports_first).await;

    let calls_first = muster.agent().await;
    use_up_calls(&calls_first).await;
    use_up_exports(&calls_first).await;

    let platform = muster.client_with_role("platform").await;
    let collector = muster.exporter(&platform, Wire::Grpc);
    for _ in 0..300 {
        let answer = collector.send_encoded(Signal::Metrics, "").await;
        answer.assert_accepted();
    }
    let answer = collector.send_encoded(Signal::Metrics, "").await;
    answer.assert_status(429, Code::ResourceExhausted);
}

#[tokio::test]
async fn a_flood_of_exports_leaves_room_for_check_ins_and_for_other_senders() {
    /// Two thirds of six places.
    const SHARE_OF_A_KEY: usize = 4;

    // Exports that took ordinary places would leave this key none.
    let muster = Muster::up_with(&[
        ("MUSTER_MAX_IN_FLIGHT", "6"),
        ("MUSTER_MAX_EXPORTS_IN_FLIGHT", "6"),
        ("MUSTER_DATABASE_CONNECTIONS", "8"),
    ])
    .await;
    let flooder = muster.agent().await;
    let neighbour = muster.agent().await;
    let db = muster.database().await;

    let mut blocker = db.begin().await.unwrap();
    sqlx::query("SELECT FROM ingest.agents WHERE id = $1::uuid FOR NO KEY UPDATE")
        .bind(&flooder.id)
        .execute(&mut *blocker)
        .await
        .unwrap();

    // Whichever export finds a free place keeps it, so the one that comes back shows that the key
    // has had its share.
    let exporter = muster.exporter(&flooder, Wire::Protobuf);
    let mut pending: FuturesUnordered<_> = (0..=SHARE_OF_A_KEY)
        .map(async |_| exporter.send(&new_spans()).await)
        .collect();
    let first_back = pending.next().await.unwrap();
    first_back.assert_status(503, Code::Unavailable);
    assert_eq!(first_back.retry_after_seconds, Some(1));

    let meanwhile = async {
        for transport in Transport::BOTH {
            flooder.over(transport).check_in(example_check_in()).await;
        }
        for wire in Wire::ALL {
            muster.exporter(&neighbour, wire).ok(&new_spans()).await;
        }
        blocker.rollback().await.unwrap();
    };
    let (mut answers, ()) = tokio::join!(pending.collect::<Vec<_>>(), meanwhile);

    let exporters = Wire::ALL.map(|wire| muster.exporter(&flooder, wire));
    let flood = exporters.iter().cycle().take(90);
    let flood = flood.map(async |exporter| exporter.send(&new_spans()).await);
    let (flooded, _) = tokio::join!(join_all(flood), flooder.check_in(example_check_in()));
    answers.extend(flooded);

    let (taken, shed): (Vec<_>, Vec<_>) = answers.iter().partition(|it| it.code == Code::Ok);
    assert!(shed.iter().all(|answer| answer.is_retryable()), "{shed:?}");
    assert!(!taken.is_empty() && !shed.is_empty());

    let expected = ONE_TURN.times(taken.len() as u64);
    assert_eq!(Totals::of(&flooder).await, expected);
}
