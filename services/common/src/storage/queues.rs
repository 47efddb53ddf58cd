//! Gauges for the queues of work that services keep in Postgres.

use std::{sync::LazyLock, time::Duration};

use prometheus::GaugeVec;
use sqlx::{AssertSqlSafe, PgPool};

use crate::{background, telemetry::metrics::gauge};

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
