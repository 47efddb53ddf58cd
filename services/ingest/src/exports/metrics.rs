//! The Prometheus metrics of exports.

use std::sync::LazyLock;

use muster_common::telemetry::metrics::counter;
use prometheus::IntCounterVec;

static RECEIVED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_export_records_received_total",
        "Log records and spans in the exports that were acknowledged.",
        &["signal"],
    )
});

static REJECTED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_export_records_rejected_total",
        "Log records and spans that were received, and rejected in a partial success.",
        &["signal"],
    )
});

/// Counts the records of an acknowledged export. `signal` is `logs` or `traces`.
pub fn count_records(signal: &'static str, received: u64, rejected: u64) {
    RECEIVED.with_label_values(&[signal]).inc_by(received);
    REJECTED.with_label_values(&[signal]).inc_by(rejected);
}
