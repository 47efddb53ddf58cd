//! Gauges for the queues of work that services keep in Postgres.

use std::{sync::LazyLock, time::Duration};

use prometheus::GaugeVec;
use sqlx::{AssertSqlSafe, PgPool};

use crate::{background, telemetry::metrics::gauge};

const MEASURE_EVERY: Duration = Duration::from_secs(10);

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

#[derive(sqlx::FromRow)]
struct Backlog {
    length: f64,
    wait_seconds: f64,
}

/// Keeps the gauges of a queue current, for ever.
///
/// A row of `table` is due from the time in its indexed column `due`.
pub async fn watch_queue(db: &PgPool, queue: &'static str, table: &'static str, due: &'static str) {
    // The table is the caller's choice, so sqlx cannot check this statement.
    let sql = format!(
        "SELECT count(*)::float8 AS length,
                coalesce(extract(epoch FROM now() - min({due})), 0)::float8 AS wait_seconds
         FROM (
             SELECT {due}
             FROM {table}
             WHERE {due} <= now()
             ORDER BY {due}
             LIMIT 10000
         ) AS due"
    );
    let measure = async || {
        let backlog: Backlog = sqlx::query_as(AssertSqlSafe(sql.as_str()))
            .fetch_one(db)
            .await?;
        QUEUE_LENGTH.with_label_values(&[queue]).set(backlog.length);
        QUEUE_AGE
            .with_label_values(&[queue])
            .set(backlog.wait_seconds);

        let more_is_waiting = false;
        Ok(more_is_waiting)
    };
    background::every(MEASURE_EVERY, measure).await;
}
