//! The Prometheus metrics that only this service has.

use std::sync::LazyLock;

use muster_common::telemetry::metrics::counter;
use prometheus::IntCounterVec;

pub static CHECK_INS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_check_ins_total",
        "Check-ins acknowledged, by the health they were given.",
        &["health"],
    )
});
pub static ITEM_VERDICTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_item_verdicts_total",
        "Verdicts on items, given to check-ins.",
        &["verdict"],
    )
});
