//! `muster migrate`: brings every service's schema up to date.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{ConstantBuilder, Retryable};
use muster_common::{settings::Env, storage::db};
use sqlx::{ConnectOptions, Connection, migrate::MigrateError, postgres::PgConnectOptions};

use super::grants;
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
    let migration = PgConnectOptions::optional(&mut env, settings::MIGRATION_URL);
    let service = PgConnectOptions::optional(&mut env, settings::DATABASE_URL);
    let database = env.require(
        settings::DATABASE_URL,
        migration.as_ref().or(service.as_ref()),
    );
    env.finish()?;
    let database = database.context("no database")?;
    let service_role = service.as_ref().map(PgConnectOptions::get_username);

    // If the database is still down at the deadline, `apply` reports why.
    let deadline = Instant::now() + Duration::from_secs(args.wait.into());
    while Instant::now() < deadline && database.connect().await.is_err() {
        tokio::time::sleep(CONNECT_INTERVAL).await;
    }

    apply(database, service_role).await?;
    println!("The database is up to date.");
    Ok(())
}

/// Migrates every service's schema, and lets the services' role use it. Many processes may do so at
/// once, beside running servers.
pub async fn apply(database: &PgConnectOptions, service_role: Option<&str>) -> Result<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;

    (|| attempt(database, service_role))
        .retry(LOCK_RETRY)
        .when(|error| is_lock_timeout(error) && Instant::now() < deadline)
        .notify(|_, _| eprintln!("Waiting for a lock."))
        .await
}

async fn attempt(database: &PgConnectOptions, service_role: Option<&str>) -> Result<()> {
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

    if let Some(role) = service_role
        && role != database.get_username()
    {
        grants::allow(&mut connection, role)
            .await
            .with_context(|| format!("cannot let the role {role} use Muster's tables"))?;
    }

    connection.close().await?;
    Ok(())
}

fn is_lock_timeout(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _)) => {
            Some(cause)
        }
        _ => error.downcast_ref(),
    };
    cause.is_some_and(|cause| db::has_state(cause, LOCK_NOT_AVAILABLE))
}
