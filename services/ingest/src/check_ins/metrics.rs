//! The Prometheus metrics of check-ins.

use std::sync::LazyLock;

use muster_common::telemetry::metrics::counter;
use muster_proto::rules::v1::Assessment;
use prometheus::IntCounterVec;

use crate::names::{health_name, verdict_name};

static CHECK_INS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_check_ins_total",
        "Check-ins acknowledged, by the health they were given.",
        &["health"],
    )
});

static ITEM_VERDICTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_item_verdicts_total",
        "Verdicts on items, given to check-ins.",
        &["verdict"],
    )
});

/// Counts an acknowledged check-in, and the verdicts that it was given.
pub fn count_check_in(assessment: Option<&Assessment>) {
    let Some(assessment) = assessment else {
        CHECK_INS.with_label_values(&["not_assessed"]).inc();
        return;
    };

    let health = health_name(assessment.health());
    CHECK_INS.with_label_values(&[health]).inc();

    for item in &assessment.verdicts {
        let verdict = verdict_name(item.verdict());
        ITEM_VERDICTS.with_label_values(&[verdict]).inc();
    }
}
