//! Steady work keeps a connection of the pool to itself, but only for as long as it goes on.

use std::time::Duration;

use muster_test_support::{deployment::Muster, time::wait_until};
use serde_json::json;
use tokio::time::timeout;

const NONE_BUSY: &str = "muster_database_connections{state=\"busy\"} 0\n";

/// Half of the time after which even a busy connection goes back.
const SOON: Duration = Duration::from_secs(5);

#[tokio::test]
async fn every_connection_goes_back_to_the_pool_soon_after_the_last_check_in() {
    let settings = [
        ("MUSTER_DATABASE_CONNECTIONS", "16"),
        ("MUSTER_OPS", "127.0.0.1:0"),
        ("MUSTER_LOG_FORMAT", "json"),
    ];
    let muster = Muster::up_with(&settings).await;
    let agent = muster.agent().await;
    for _ in 0..5 {
        agent.check_in(json!({"notes": "steady"})).await;
    }

    let none_is_busy = async || muster.metrics("up").await.contains(NONE_BUSY);
    let waiting = wait_until("no connection is busy", none_is_busy);
    timeout(SOON, waiting).await.unwrap();
}
