//! `muster migrate`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_common::settings::Env;
use sqlx::{ConnectOptions, Connection, migrate::MigrateError, postgres::PgConnectOptions};

use crate::settings::UrlSetting;

#[derive(clap::Args)]
pub struct Args {
    /// How long to wait for a database that is not up yet
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    wait: u16,
}

/// How long to go on trying while other transactions hold a table that a migration needs.
const LOCK_TIMEOUT: Duration = Duration::from_secs(300);

pub async fn run(args: Args) -> Result<()> {
    let mut env = Env::default();
    let database = PgConnectOptions::optional(&mut env, "MUSTER_MIGRATION_URL")
        .or_else(|| PgConnectOptions::required(&mut env, "MUSTER_DATABASE_URL"));
    env.finish()?;
    let (database, deadline) = (
        database.context("no database")?,
        Instant::now() + Duration::from_secs(args.wait.into()),
    );
    while Instant::now() < deadline && database.connect().await.is_err() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    apply(&database).await?;
    println!("The database is up to date.");
    Ok(())
}

/// Migrates every service's schema. Any number of processes may do so at once, beside running servers.
pub async fn apply(database: &PgConnectOptions) -> Result<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match attempt(database).await {
            Err(error) if was_locked_out(&error) && Instant::now() < deadline => {
                eprintln!("Waiting for a lock.")
            }
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

async fn attempt(database: &PgConnectOptions) -> Result<()> {
    let mut connection = database
        .connect()
        .await
        .context("cannot connect to the database")?;
    // Every query on a table queues behind a migration that is waiting for it.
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
    Ok(connection.close().await?)
}

fn was_locked_out(error: &anyhow::Error) -> bool {
    let Some(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) =
        error.downcast_ref()
    else {
        return false;
    };
    error
        .as_database_error()
        .and_then(|error| error.code())
        .is_some_and(|state| state == "55P03")
}
