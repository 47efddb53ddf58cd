//! Every Prometheus metric. Labels come from the contract and from fixed lists, never from a request.

use std::{
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use prometheus::{
    GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, TextEncoder, core::Collector,
};
use sqlx::{AssertSqlSafe, PgPool};

use crate::background;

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
static POOL: LazyLock<GaugeVec> = LazyLock::new(|| {
    gauge(
        "muster_database_connections",
        "Connections of the pool: busy, idle and max.",
        "state",
    )
});
static QUEUE_LENGTH: LazyLock<GaugeVec> = LazyLock::new(|| {
    gauge(
        "muster_queue_length",
        "Work that is due, counted up to 10,000.",
        "queue",
    )
});
static QUEUE_AGE: LazyLock<GaugeVec> = LazyLock::new(|| {
    gauge(
        "muster_queue_wait_seconds",
        "How long the oldest work has been due.",
        "queue",
    )
});
pub(crate) static UNAVAILABLE: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_unavailable_total",
        "Failures to reach a dependency.",
        &["dependency"],
    )
});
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
pub static RECEIPTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "muster_receipts_total",
        "Receipts logged.",
        &["cause", "verdict"],
    )
});

static WATCHED_POOL: Mutex<Option<PgPool>> = Mutex::new(None);

fn counter(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    registered(IntCounterVec::new(Opts::new(name, help), labels))
}

fn gauge(name: &str, help: &str, label: &str) -> GaugeVec {
    registered(GaugeVec::new(Opts::new(name, help), &[label]))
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

pub(crate) fn watch_pool(pool: &PgPool) {
    *WATCHED_POOL.lock().unwrap_or_else(PoisonError::into_inner) = Some(pool.clone());
}

/// Keeps the gauges of a queue current, for ever. A row of `table` is due from the time in its indexed column `due`.
pub async fn watch_queue(db: &PgPool, queue: &'static str, table: &'static str, due: &'static str) {
    let sql = format!(
        "SELECT count(*)::float8, coalesce(extract(epoch FROM now() - min({due})), 0)::float8
         FROM (SELECT {due} FROM {table} WHERE {due} <= now() ORDER BY {due} LIMIT 10000) due"
    );
    let measure = async || {
        let (length, age) = sqlx::query_as(AssertSqlSafe(sql.as_str()))
            .fetch_one(db)
            .await?;
        QUEUE_LENGTH.with_label_values(&[queue]).set(length);
        QUEUE_AGE.with_label_values(&[queue]).set(age);
        Ok(false)
    };
    background::every(Duration::from_secs(10), measure).await;
}

/// In Prometheus's text format.
pub(crate) fn render() -> String {
    if let Some(pool) = &*WATCHED_POOL.lock().unwrap_or_else(PoisonError::into_inner) {
        let (idle, max) = (pool.num_idle() as u32, pool.options().get_max_connections());
        for (state, count) in [
            ("busy", pool.size().saturating_sub(idle)),
            ("idle", idle),
            ("max", max),
        ] {
            POOL.with_label_values(&[state]).set(count.into());
        }
    }
    TextEncoder::new()
        .encode_to_string(&prometheus::gather())
        .unwrap_or_default()
}
