//! A Redis connection that is replaced after any error, and fails fast while Redis is down.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisError, RedisResult, ScriptInvocation,
    aio::MultiplexedConnection,
};
use tokio::sync::Mutex;

use crate::{Error, Result};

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

impl Redis {
    pub fn new(client: Client, prefix: &str) -> Self {
        Redis {
            client,
            prefix: prefix.into(),
            link: Arc::new(Mutex::new(Link::Idle)),
        }
    }

    /// A key within this deployment's prefix.
    pub fn key(&self, name: impl std::fmt::Display) -> String {
        format!("{}:{name}", self.prefix)
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.attempt(|mut connection| async move { command.query_async(&mut connection).await })
            .await
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        self.attempt(|mut connection| async move { script.invoke_async(&mut connection).await })
            .await
    }

    async fn attempt<T, F: Future<Output = RedisResult<T>>>(
        &self,
        send: impl Fn(MultiplexedConnection) -> F,
    ) -> Result<T> {
        let mut outcome = send(self.connection().await?).await;
        // A connection that Redis closed while it lay idle shows only now, and says nothing about Redis now.
        if outcome
            .as_ref()
            .is_err_and(RedisError::is_connection_dropped)
        {
            *self.link.lock().await = Link::Idle;
            outcome = send(self.connection().await?).await;
        }
        if outcome.is_err() {
            // After a failover the old primary answers READONLY on a healthy socket. Dialling resolves the name anew.
            *self.link.lock().await = Link::Down {
                since: Instant::now(),
            };
        }
        outcome.map_err(|cause| Error::unavailable("Redis", cause))
    }

    async fn connection(&self) -> Result<MultiplexedConnection> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Up(connection) => return Ok(connection.clone()),
            Link::Down { since } if since.elapsed() < RETRY_AFTER => {
                return Err(Error::still_unavailable("Redis"));
            }
            Link::Idle | Link::Down { .. } => {}
        }
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let dialled = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await;
        *link = dialled.as_ref().map_or_else(
            |_| Link::Down {
                since: Instant::now(),
            },
            |up| Link::Up(up.clone()),
        );
        dialled.map_err(|cause| Error::unavailable("Redis", cause))
    }
}
