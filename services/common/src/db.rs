//! Postgres pools and migrations.

use std::time::Duration;

use log::LevelFilter;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use crate::{Result, metrics, telemetry};

/// Connects on first use, so that a service can start while its database is away.
pub fn pool(options: PgConnectOptions, max_connections: u32) -> PgPool {
    // Statements become spans, and are never logged. Even a slow one could show that a mood was replaced.
    let level = if telemetry::is_exporting() {
        LevelFilter::Debug
    } else {
        LevelFilter::Off
    };
    let pool = PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(Duration::from_secs(5))
        // A connection that was just in use is not worth a round trip to test.
        .test_before_acquire(false)
        .before_acquire(|connection, meta| {
            Box::pin(async move {
                if meta.idle_for > Duration::from_millis(250) {
                    answers(connection).await
                } else {
                    Ok(true)
                }
            })
        })
        .after_release(|connection, _| Box::pin(answers(connection)))
        .connect_lazy_with(
            options
                .log_statements(level)
                .log_slow_statements(level, Duration::MAX),
        );
    metrics::watch_pool(&pool);
    pool
}

/// The pool's own test has no time limit, so a link that has gone silent would keep its place for a quarter of an hour.
async fn answers(connection: &mut PgConnection) -> sqlx::Result<bool> {
    timeout(Duration::from_secs(3), connection.ping())
        .await
        .map_err(std::io::Error::from)??;
    Ok(true)
}

/// Postgres ends the transaction if we fall silent, so that a frozen or cut-off replica holds no lock for long.
pub async fn begin(pool: &PgPool) -> Result<PgTransaction<'static>> {
    Ok(pool
        .begin_with("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'")
        .await?)
}

/// The same, for a batch. Its plans are kept, so they must use indexes also on a table that is still empty.
pub async fn begin_batch(connection: &mut PgConnection) -> Result<PgTransaction<'_>> {
    let begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL enable_seqscan = off";
    Ok(connection.begin_with(begin).await?)
}

/// Brings one service's schema up to date. Several processes may do so at once.
pub async fn migrate(
    connection: &mut PgConnection,
    schema: &str,
    mut migrator: Migrator,
) -> Result<(), MigrateError> {
    migrator.create_schema(schema.to_owned());
    migrator.dangerous_set_table_name(format!("{schema}.migrations"));
    // Migrations only add, so an older release runs on a newer schema during a rollout.
    migrator.set_ignore_missing(true);
    migrator.run(connection).await
}
