//! Postgres pools, transactions and migrations, and what its errors mean to a caller.

use std::{io, sync::LazyLock, time::Duration};

use log::LevelFilter;
use prometheus::GaugeVec;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use crate::{
    error::{Error, Result},
    telemetry::{self, metrics},
};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(3);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A connection that was in use more recently than this is not worth a round trip to test.
const PING_AFTER_IDLE: Duration = Duration::from_millis(250);

// Each of these is several statements in one round trip, which sqlx cannot check.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";
const BEGIN_BATCH: &str = "BEGIN; \
    SET LOCAL idle_in_transaction_session_timeout = '10s'; \
    SET LOCAL enable_seqscan = off; \
    SET LOCAL plan_cache_mode = force_generic_plan";
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL idle_in_transaction_session_timeout = '10s'";

/// The SQLSTATE codes and classes after which the same request may well succeed.
const TRANSIENT_STATES: [&str; 7] = [
    "08",    // the connection was lost
    "25006", // the server is a read-only standby
    "25P03", // the transaction was left idle
    "40",    // a deadlock, or a serialisation failure
    "53",    // the server ran out of a resource
    "55P03", // a lock was not granted in time
    "57",    // a shutdown, or a cancelled statement
];

/// The SQLSTATE codes with which a statement meets a database that has not been migrated.
const UNMIGRATED_STATES: [&str; 3] = [
    "3F000", // no such schema
    "42703", // no such column
    "42P01", // no such table
];

static CONNECTIONS: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge(
        "muster_database_connections",
        "Connections of the pool: busy, idle and max.",
        "state",
    )
});

/// Connects on first use, so that a service can start while its database is away.
pub fn pool(options: PgConnectOptions, max_connections: u32) -> PgPool {
    // Statements become spans, and never log lines: even a slow one could show that a mood was
    // replaced.
    let level = if telemetry::is_exporting() {
        LevelFilter::Debug
    } else {
        LevelFilter::Off
    };
    let options = options
        .log_statements(level)
        .log_slow_statements(level, Duration::MAX);

    let pool = PgPoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .before_acquire(|connection, meta| {
            Box::pin(async move {
                if meta.idle_for > PING_AFTER_IDLE {
                    ping(connection).await
                } else {
                    Ok(true)
                }
            })
        })
        .after_release(|connection, _| Box::pin(ping(connection)))
        .connect_lazy_with(options);

    let watched = pool.clone();
    metrics::before_scrape(move || count_connections(&watched));
    pool
}

/// Refuses new work, and waits a moment for the statements that are under way.
pub async fn close(pool: &PgPool) {
    let _ = timeout(CLOSE_TIMEOUT, pool.close()).await;
}

fn count_connections(pool: &PgPool) {
    let idle = pool.num_idle() as u32;
    let busy = pool.size().saturating_sub(idle);
    let max = pool.options().get_max_connections();
    for (state, count) in [("busy", busy), ("idle", idle), ("max", max)] {
        CONNECTIONS.with_label_values(&[state]).set(count.into());
    }
}

/// Tests a connection in place of the pool's own test. That has no time limit, so a connection that
/// has gone silent would keep its place for a quarter of an hour.
async fn ping(connection: &mut PgConnection) -> sqlx::Result<bool> {
    timeout(PING_TIMEOUT, connection.ping())
        .await
        .map_err(io::Error::from)??;
    Ok(true)
}

/// Begins a transaction that Postgres ends if we fall silent, so that a frozen or cut-off replica
/// holds no lock for long.
pub async fn begin(pool: &PgPool) -> Result<PgTransaction<'static>> {
    Ok(pool.begin_with(BEGIN).await?)
}

/// Begins such a transaction for a batch. Each statement is planned once for all its values, so the
/// plan must use indexes even on a table that is still empty.
pub async fn begin_batch(connection: &mut PgConnection) -> Result<PgTransaction<'_>> {
    Ok(connection.begin_with(BEGIN_BATCH).await?)
}

/// Begins such a transaction for reading. All its statements see the database at one moment.
pub async fn begin_snapshot(pool: &PgPool) -> Result<PgTransaction<'static>> {
    Ok(pool.begin_with(BEGIN_SNAPSHOT).await?)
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
        if matches!(error, sqlx::Error::PoolClosed) {
            // The process is stopping, which is no outage to log.
            Error::still_unavailable("the database")
        } else if is_transient(&error) {
            Error::unavailable("the database", error)
        } else if UNMIGRATED_STATES
            .iter()
            .any(|state| has_state(&error, state))
        {
            Error {
                message: "the database lacks a table or a column; run `muster migrate`".into(),
                ..Error::unavailable("the database", error)
            }
        } else {
            Error::internal(error)
        }
    }
}

/// Whether Postgres refused a statement with this SQLSTATE code.
pub fn has_state(error: &sqlx::Error, state: &str) -> bool {
    error
        .as_database_error()
        .and_then(|refusal| refusal.code())
        .is_some_and(|code| code == state)
}

fn is_transient(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut => true,
        sqlx::Error::Database(refusal) => {
            let state = refusal.code().unwrap_or_default();
            TRANSIENT_STATES
                .iter()
                .any(|prefix| state.starts_with(prefix))
        }
        _ => false,
    }
}
