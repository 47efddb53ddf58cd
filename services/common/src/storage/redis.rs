//! A Redis connection that is replaced after any error, and fails fast while Redis is down.

use std::{
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisError, RedisResult, ScriptInvocation,
    aio::MultiplexedConnection,
};
use tokio::sync::Mutex;

use crate::error::{Error, Result};

/// How long Redis may take to accept a connection, and to answer a command.
const TIMEOUT: Duration = Duration::from_secs(1);

/// After a failure, commands fail at once for this long.
const REDIAL_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Redis {
    client: Client,
    prefix: Arc<str>,
    state: Arc<Mutex<State>>,
}

enum State {
    NotDialled,
    Connected(MultiplexedConnection),
    Failed { at: Instant },
}

impl Redis {
    pub fn new(client: Client, prefix: &str) -> Self {
        Redis {
            client,
            prefix: prefix.into(),
            state: Arc::new(Mutex::new(State::NotDialled)),
        }
    }

    /// A key within this deployment's prefix.
    pub fn key(&self, name: impl Display) -> String {
        format!("{}:{name}", self.prefix)
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.send(|mut connection| async move { command.query_async(&mut connection).await })
            .await
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        self.send(|mut connection| async move { script.invoke_async(&mut connection).await })
            .await
    }

    async fn send<T, F>(&self, send_on: impl Fn(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let mut result = send_on(self.connection().await?).await;

        // Redis may have closed an idle connection long ago, which is no sign of an outage.
        if result
            .as_ref()
            .is_err_and(RedisError::is_connection_dropped)
        {
            *self.state.lock().await = State::NotDialled;
            result = send_on(self.connection().await?).await;
        }

        // Any error drops the connection. After a failover the old primary answers READONLY on a
        // healthy socket, and only dialling resolves the name anew.
        if result.is_err() {
            *self.state.lock().await = State::Failed { at: Instant::now() };
        }
        result.map_err(|cause| Error::unavailable("Redis", cause))
    }

    async fn connection(&self) -> Result<MultiplexedConnection> {
        let mut state = self.state.lock().await;
        match &*state {
            State::Connected(connection) => return Ok(connection.clone()),
            State::Failed { at } if at.elapsed() < REDIAL_AFTER => {
                return Err(Error::still_unavailable("Redis"));
            }
            State::NotDialled | State::Failed { .. } => {}
        }

        match self.dial().await {
            Ok(connection) => {
                *state = State::Connected(connection.clone());
                Ok(connection)
            }
            Err(cause) => {
                *state = State::Failed { at: Instant::now() };
                Err(Error::unavailable("Redis", cause))
            }
        }
    }

    async fn dial(&self) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        self.client
            .get_multiplexed_async_connection_with_config(&config)
            .await
    }
}
