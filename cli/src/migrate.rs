//! `muster migrate`.

use anyhow::{Context, Result};
use muster_common::settings::Env;
use sqlx::{ConnectOptions, Connection, postgres::PgConnectOptions};

use crate::settings::Address;

pub async fn run() -> Result<()> {
    let mut env = Env::default();
    let database = PgConnectOptions::required(&mut env, "MUSTER_DATABASE_URL");
    env.finish()?;
    apply(&database.context("no database")?).await?;
    println!("The database is up to date.");
    Ok(())
}

/// Migrates every service's schema.
pub async fn apply(database: &PgConnectOptions) -> Result<()> {
    let mut connection = database.connect().await.context("cannot connect to the database")?;
    muster_ingest::migrate(&mut connection).await.context("cannot migrate ingest's schema")?;
    muster_mood_index::migrate(&mut connection).await.context("cannot migrate the mood index's schema")?;
    muster_verification::migrate(&mut connection).await.context("cannot migrate verification's schema")?;
    Ok(connection.close().await?)
}
