//! A Redis connection that is replaced after any error, and fails fast while Redis is down.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{AsyncConnectionConfig, Client, FromRedisValue, ScriptInvocation, aio::MultiplexedConnection};
use tokio::sync::Mutex;

const TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Redis {
    client: Client,
    prefix: Arc<str>,
    link: Arc<Mutex<Link>>,
}

enum Link {
    Idle,
    Up(MultiplexedConnection),
    Down { since: Instant },
}

/// Redis gave no answer. The cause has been logged.
#[derive(Debug)]
pub struct Unreachable;

impl Redis {
    pub fn new(client: Client, prefix: &str) -> Self {
        Redis { client, prefix: prefix.into(), link: Arc::new(Mutex::new(Link::Idle)) }
    }

    /// A key within this deployment's prefix.
    pub fn key(&self, name: impl std::fmt::Display) -> String {
        format!("{}:{name}", self.prefix)
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, Unreachable> {
        match script.invoke_async(&mut self.connection().await?).await {
            Ok(value) => Ok(value),
            Err(cause) => {
                // After a failover the old primary answers READONLY on a healthy socket. Dialling resolves the name anew.
                tracing::warn!(%cause, "Redis failed; reconnecting");
                let next =
                    if cause.is_connection_dropped() { Link::Idle } else { Link::Down { since: Instant::now() } };
                *self.link.lock().await = next;
                Err(Unreachable)
            }
        }
    }

    async fn connection(&self) -> Result<MultiplexedConnection, Unreachable> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Up(connection) => return Ok(connection.clone()),
            Link::Down { since } if since.elapsed() < RETRY_AFTER => return Err(Unreachable),
            Link::Idle | Link::Down { .. } => {}
        }
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(TIMEOUT)).set_response_timeout(Some(TIMEOUT));
        let dialled = self.client.get_multiplexed_async_connection_with_config(&config).await;
        *link = dialled.as_ref().map_or_else(|_| Link::Down { since: Instant::now() }, |up| Link::Up(up.clone()));
        dialled.map_err(|cause| {
            tracing::warn!(%cause, "Redis is unreachable");
            Unreachable
        })
    }
}
