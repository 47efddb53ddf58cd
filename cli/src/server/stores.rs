//! The Postgres and the Redis of `muster up`, which starts whichever the operator has not named.

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;

use crate::{
    local::{self, DataDir},
    url_setting::UrlSetting,
};

pub struct Stores {
    pub database: PgConnectOptions,
    pub redis: redis::Client,
    /// The servers that were started, which stop when they are dropped.
    _servers: Vec<local::Server>,
}

impl Stores {
    pub async fn start_missing(
        data: &DataDir,
        database: Option<PgConnectOptions>,
        redis: Option<redis::Client>,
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
            _servers: servers,
        })
    }
}

/// Adds a server to those that are kept running, and returns its address.
fn keep<T: UrlSetting>(server: local::Server, servers: &mut Vec<local::Server>) -> Result<T> {
    let address = T::from_url(server.url());
    servers.push(server);
    address.context("a local server's address is not usable")
}
