//! `muster migrate`: brings every service's schema up to date.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{ConstantBuilder, Retryable};
use muster_common::settings::Env;
use sqlx::{ConnectOptions, Connection, migrate::MigrateError, postgres::PgConnectOptions};

use crate::{settings, url_setting::UrlSetting};

/// How long to go on trying while other transactions hold a table that a migration needs.
const LOCK_TIMEOUT: Duration = Duration::from_secs(300);
const LOCK_RETRY: ConstantBuilder = ConstantBuilder::new()
    .with_delay(Duration::from_secs(2))
    .without_max_times();
/// The SQLSTATE of a statement that gave up waiting for a lock.
const LOCK_NOT_AVAILABLE: &str = "55P03";

const CONNECT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// How long to wait for a database that is not up yet
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    wait: u16,
}

pub async fn run(args: Args) -> Result<()> {
    let mut env = Env::default();
    let database = PgConnectOptions::optional(&mut env, settings::MIGRATION_URL)
        .or_else(|| PgConnectOptions::required(&mut env, settings::DATABASE_URL));
    env.finish()?;
    let database = database.context("no database")?;

    // If the database is still down at the deadline, `apply` reports why.
    let deadline = Instant::now() + Duration::from_secs(args.wait.into());
    while Instant::now() < deadline && database.connect().await.is_err() {
        tokio::time::sleep(CONNECT_INTERVAL).await;
    }

    apply(&database).await?;
    println!("The database is up to date.");
    Ok(())
}

/// Migrates every service's schema. Many processes may do so at once, beside running servers.
pub async fn apply(database: &PgConnectOptions) -> Result<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;

    (|| attempt(database))
        .retry(LOCK_RETRY)
        .when(|error| is_lock_timeout(error) && Instant::now() < deadline)
        .notify(|_, _| eprintln!("Waiting for a lock."))
        .await
}

async fn attempt(database: &PgConnectOptions) -> Result<()> {
    let mut connection = database
        .connect()
        .await
        .context("cannot connect to the database")?;

    // Every query on a table queues behind a migration that waits for it, so the wait is short.
    // This is a session setting, in which the query macros would have nothing to check.
    sqlx::raw_sql("SET lock_timeout = '1s'")
        .execute(&mut connection)
        .await?;

    muster_ingest::migrate(&mut connection)
        .await
        .context("cannot migrate ingest's schema")?;
    muster_mood_index::migrate(&mut connection)
        .await
        .context("cannot migrate the mood index's schema")?;
    muster_verification::migrate(&mut connection)
        .await
        .context("cannot migrate verification's schema")?;

    connection.close().await?;
    Ok(())
}

fn is_lock_timeout(error: &anyhow::Error) -> bool {
    let Some(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) =
        error.downcast_ref()
    else {
        return false;
    };

    error
        .as_database_error()
        .and_then(|error| error.code())
        .is_some_and(|code| code == LOCK_NOT_AVAILABLE)
}
