//! The Prometheus metrics that only this service has.

use std::sync::LazyLock;

use muster_common::telemetry::metrics::counter;
use prometheus::IntCounterVec;

pub static RECEIPTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_receipts_total",
        "Receipts logged.",
        &["cause", "verdict"],
    )
});
