//! Every Prometheus metric. Labels come from the contract and from fixed lists, never from a request.

use std::{
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, TextEncoder, core::Collector};

const SECONDS: [f64; 12] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0,
];

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_requests_total",
        "Requests answered.",
        &["door", "method", "outcome"],
    )
});
static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    let options = HistogramOpts::new("muster_request_seconds", "Time taken to answer.")
        .buckets(SECONDS.into());
    registered(HistogramVec::new(options, &["door", "method"]))
});
pub(crate) static UNAVAILABLE: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_unavailable_total",
        "Failures to reach a dependency.",
        &["dependency"],
    )
});
/// Registers a counter. Call it once for each name.
pub fn counter(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    registered(IntCounterVec::new(Opts::new(name, help), labels))
}

/// Registers a gauge. Call it once for each name.
#[cfg(feature = "postgres")]
pub(crate) fn gauge(name: &str, help: &str, label: &str) -> prometheus::GaugeVec {
    registered(prometheus::GaugeVec::new(Opts::new(name, help), &[label]))
}

#[allow(
    clippy::expect_used,
    reason = "it fails only for a malformed or repeated name, and all are in this file"
)]
fn registered<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    metric
        .and_then(|metric| prometheus::register(Box::new(metric.clone())).map(|()| metric))
        .expect("a valid metric")
}

/// How a request ended, in the same words at every door.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Ok,
    /// The caller's own mistake.
    Refused,
    Limited,
    Unavailable,
    Error,
}

impl Outcome {
    pub fn of_code(code: tonic::Code) -> Self {
        use tonic::Code::*;
        match code {
            Ok => Outcome::Ok,
            ResourceExhausted => Outcome::Limited,
            Unavailable => Outcome::Unavailable,
            Internal | Unknown | DataLoss => Outcome::Error,
            _ => Outcome::Refused,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Outcome::Ok => "ok",
            Outcome::Refused => "refused",
            Outcome::Limited => "limited",
            Outcome::Unavailable => "unavailable",
            Outcome::Error => "error",
        }
    }
}

/// A private call has no `method`. Only its server's failures are counted, and nothing says which call they were.
pub(crate) fn request(door: &str, method: Option<&str>, outcome: Outcome, took: Duration) {
    if let Some(method) = method {
        LATENCY
            .with_label_values(&[door, method])
            .observe(took.as_secs_f64());
    } else if !matches!(outcome, Outcome::Unavailable | Outcome::Error) {
        return;
    }
    REQUESTS
        .with_label_values(&[door, method.unwrap_or("private"), outcome.label()])
        .inc();
}

static BEFORE_SCRAPE: Mutex<Option<Box<dyn Fn() + Send>>> = Mutex::new(None);

/// Sets what brings gauges up to date before each scrape, in place of what did so before.
#[cfg(feature = "postgres")]
pub(crate) fn before_scrape(refresh: impl Fn() + Send + 'static) {
    *BEFORE_SCRAPE.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(refresh));
}

/// Every metric, in Prometheus's text format.
pub(crate) fn render() -> String {
    if let Some(refresh) = &*BEFORE_SCRAPE.lock().unwrap_or_else(PoisonError::into_inner) {
        refresh();
    }
    TextEncoder::new()
        .encode_to_string(&prometheus::gather())
        .unwrap_or_default()
}
