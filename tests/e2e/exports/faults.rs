//! An outage asks for a retry, and a crash loses nothing that was acknowledged.

use futures_util::future::join_all;
use muster::local::{self, DataDir};
use muster_test_support::{
    client::Client,
    deployment::Muster,
    files::temp_path,
    otlp::{Crash, Export, Totals, Wire},
    time::wait_until,
};
use tonic::Code;

use super::{ONE_TURN, new_spans};

/// Sends the export on every wire, and asserts that each answer asks for a retry.
async fn assert_retry_is_asked(muster: &Muster, agent: &Client, export: &Export) {
    let answers = Wire::ALL.map(async |wire| {
        let answer = muster.exporter(agent, wire).send(export).await;
        answer.assert_status(503, Code::Unavailable);
        assert!(wire == Wire::Grpc || answer.retry_after_seconds.is_some());
    });
    join_all(answers).await;
}

async fn retry_until_taken(muster: &Muster, agent: &Client, export: &Export) {
    for wire in Wire::ALL {
        wait_until("the export is taken", async || {
            let answer = muster.exporter(agent, wire).send(export).await;
            assert!(
                answer.code == Code::Ok || answer.is_retryable(),
                "{answer:?}"
            );
            answer.code == Code::Ok
        })
        .await;
    }
}

#[tokio::test]
async fn an_outage_of_postgres_or_of_ingest_asks_for_a_retry_that_counts_once() {
    let data = DataDir::open(&temp_path()).unwrap();
    let postgres = local::postgres(&data).await.unwrap();
    let mut muster = Muster::split_with(&[("MUSTER_DATABASE_URL", postgres.url())]).await;
    let agent = muster.agent().await;
    muster.exporter(&agent, Wire::Json).ok(&new_spans()).await;

    let export = new_spans();
    drop(postgres);
    assert_retry_is_asked(&muster, &agent, &export).await;
    let _postgres = local::postgres(&data).await.unwrap();
    retry_until_taken(&muster, &agent, &export).await;

    let export = new_spans();
    muster.kill("ingest");
    assert_retry_is_asked(&muster, &agent, &export).await;
    muster.start("ingest").await;
    retry_until_taken(&muster, &agent, &export).await;

    assert_eq!(Totals::of(&agent).await, ONE_TURN.times(3));
}

#[tokio::test]
async fn every_acknowledged_export_survives_kill_9_and_one_sent_again_counts_once() {
    let muster = Muster::up().await;
    let agents = join_all((0..6).map(|_| muster.agent())).await;

    let crash = Crash {
        records_in_a_batch: 16,
        after_batches: 30,
    };
    crash.assert_survived(muster, &agents).await;
}
