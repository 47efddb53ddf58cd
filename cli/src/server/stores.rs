//! The Postgres and the Redis of `muster up`, which starts whichever the operator has not named.

use std::{convert::Infallible, future::pending};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use muster_common::storage::redis::RedisOptions;
use sqlx::postgres::PgConnectOptions;

use crate::{
    local::{self, DataDir, Supervisor},
    url_setting::UrlSetting,
};

pub struct Stores {
    pub database: PgConnectOptions,
    pub redis: RedisOptions,
    /// The servers that were started, which stop when they are dropped.
    servers: Vec<local::Server>,
}

impl Stores {
    pub async fn start_missing(
        data: &DataDir,
        database: Option<PgConnectOptions>,
        redis: Option<RedisOptions>,
    ) -> Result<Self> {
        if database.is_none() || redis.is_none() {
            data.claim().await?;
        }

        let mut servers = Vec::new();
        let database = match database {
            Some(database) => database,
            None => keep(local::postgres(data).await?, &mut servers)?,
        };
        let redis = match redis {
            Some(redis) => redis,
            None => keep(local::redis(data).await?, &mut servers)?,
        };

        Ok(Stores {
            database,
            redis,
            servers,
        })
    }

    /// Restarts each server that ends. It returns only with the reason for giving one up.
    pub async fn keep_running(&mut self, supervisor: &Supervisor<'_>) -> Result<Infallible> {
        let servers = self.servers.iter_mut();
        try_join_all(servers.map(|server| server.keep_running(supervisor))).await?;

        // No server was started.
        pending().await
    }
}

/// Adds a server to those that are kept running, and returns its address.
fn keep<T: UrlSetting>(server: local::Server, servers: &mut Vec<local::Server>) -> Result<T> {
    let address = T::from_url(server.url());
    servers.push(server);
    address.context("a local server's address is not usable")
}
