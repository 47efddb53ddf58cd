//! Postgres pools and migrations.

use std::{borrow::Cow, sync::LazyLock, time::Duration};

use log::LevelFilter;
use prometheus::GaugeVec;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use crate::{
    Error, Result,
    telemetry::{self, metrics},
};

static CONNECTIONS: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge(
        "muster_database_connections",
        "Connections of the pool: busy, idle and max.",
        "state",
    )
});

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
    let watched = pool.clone();
    metrics::before_scrape(move || count_connections(&watched));
    pool
}

fn count_connections(pool: &PgPool) {
    let idle = pool.num_idle() as u32;
    let busy = pool.size().saturating_sub(idle);
    let max = pool.options().get_max_connections();
    for (state, count) in [("busy", busy), ("idle", idle), ("max", max)] {
        CONNECTIONS.with_label_values(&[state]).set(count.into());
    }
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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Tls};
        // A lost connection, a read-only standby, a transaction left idle, a deadlock, exhausted resources, a shutdown.
        let passing = |state: Cow<'_, str>| {
            ["08", "25006", "25P03", "40", "53", "57"]
                .iter()
                .any(|class| state.starts_with(class))
        };
        match &error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed => Error::unavailable("the database", error),
            Database(refusal) if refusal.code().is_some_and(passing) => {
                Error::unavailable("the database", error)
            }
            _ => Error::internal(error),
        }
    }
}
