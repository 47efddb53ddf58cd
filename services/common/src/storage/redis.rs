//! A connection to Redis, or to a Redis cluster, that fails fast while Redis is down.
//!
//! No setting says that Redis is a cluster. A node says so itself, by redirecting a command.

use std::{
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisError, RedisResult, ScriptInvocation,
    TlsCertificates,
    aio::{ConnectionLike, MultiplexedConnection},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
};
use tokio::sync::Mutex;

use crate::error::{Error, Result};

/// How long Redis may take to accept a connection, and to answer a command.
const TIMEOUT: Duration = Duration::from_secs(1);

/// After a failure, commands fail at once for this long.
const REDIAL_AFTER: Duration = Duration::from_secs(1);

/// How often a command follows a cluster's redirect, or is sent again while a slot moves.
const CLUSTER_RETRIES: u32 = 5;
const MIN_CLUSTER_RETRY_MILLIS: u64 = 10;
const MAX_CLUSTER_RETRY_MILLIS: u64 = 200;

/// Where Redis is, and whom to trust there.
#[derive(Clone)]
pub struct RedisOptions {
    client: Client,
    /// The client has these too. They are kept for the other nodes of a cluster.
    certificates: Option<TlsCertificates>,
}

impl RedisOptions {
    pub fn from_url(url: &str) -> RedisResult<Self> {
        Ok(RedisOptions {
            client: Client::open(url)?,
            certificates: None,
        })
    }

    /// Trusts this authority, in PEM, in place of the system's. The URL must ask for TLS.
    pub fn trusting(self, authority: String) -> RedisResult<Self> {
        let certificates = TlsCertificates {
            client_tls: None,
            root_cert: Some(authority.into()),
        };
        let address = self.client.get_connection_info().clone();

        Ok(RedisOptions {
            client: Client::build_with_tls(address, certificates.clone())?,
            certificates: Some(certificates),
        })
    }

    async fn dial_node(&self) -> RedisResult<Connection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));

        self.client
            .get_multiplexed_async_connection_with_config(&config)
            .await
            .map(Connection::Node)
    }

    async fn dial_cluster(&self) -> RedisResult<Connection> {
        let first_node = self.client.get_connection_info().clone();
        let mut builder = ClusterClient::builder([first_node])
            .connection_timeout(TIMEOUT)
            .response_timeout(TIMEOUT)
            .retries(CLUSTER_RETRIES)
            .min_retry_wait(MIN_CLUSTER_RETRY_MILLIS)
            .max_retry_wait(MAX_CLUSTER_RETRY_MILLIS);
        if let Some(certificates) = &self.certificates {
            builder = builder.certs(certificates.clone());
        }

        let connection = builder.build()?.get_async_connection().await?;
        Ok(Connection::Cluster(connection))
    }
}

#[derive(Clone)]
pub struct Redis {
    options: Arc<RedisOptions>,
    prefix: Arc<str>,
    state: Arc<Mutex<State>>,
}

impl Redis {
    pub fn new(options: RedisOptions, prefix: &str) -> Self {
        Redis {
            options: Arc::new(options),
            prefix: prefix.into(),
            state: Arc::default(),
        }
    }

    /// A key within this deployment's prefix.
    pub fn key(&self, name: impl Display) -> String {
        format!("{}:{name}", self.prefix)
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.send(Request::Command(command)).await
    }

    /// Runs a script. If it has several keys, they must share a `{hash tag}`, for a cluster's sake.
    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        self.send(Request::Script(script)).await
    }

    async fn send<T: FromRedisValue>(&self, request: Request<'_>) -> Result<T> {
        let mut result = self.connection().await?.send(request).await;

        // Redis may have closed an idle connection long ago, which is no sign of an outage.
        if result
            .as_ref()
            .is_err_and(RedisError::is_connection_dropped)
        {
            self.state.lock().await.drop_node_connection();
            result = self.connection().await?.send(request).await;
        }

        if result.as_ref().is_err_and(is_redirect) {
            result = self.cluster_connection().await?.send(request).await;
        }

        if result.is_err() {
            self.state.lock().await.record_failure();
        }
        result.map_err(|cause| Error::unavailable("Redis", cause))
    }

    async fn connection(&self) -> Result<Connection> {
        let mut state = self.state.lock().await;
        state.require_no_recent_failure()?;

        match &state.connection {
            Some(connection) => Ok(connection.clone()),
            None => state.keep(self.options.dial_node().await),
        }
    }

    async fn cluster_connection(&self) -> Result<Connection> {
        let mut state = self.state.lock().await;
        state.require_no_recent_failure()?;

        match &state.connection {
            Some(connection @ Connection::Cluster(_)) => Ok(connection.clone()),
            // Dialling a cluster takes much memory, which every command would otherwise reserve.
            Some(Connection::Node(_)) | None => {
                state.keep(Box::pin(self.options.dial_cluster()).await)
            }
        }
    }
}

fn is_redirect(error: &RedisError) -> bool {
    error.redirect_node().is_some()
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    failed_at: Option<Instant>,
}

impl State {
    fn require_no_recent_failure(&self) -> Result<()> {
        match self.failed_at {
            Some(time) if time.elapsed() < REDIAL_AFTER => Err(Error::still_unavailable("Redis")),
            Some(_) | None => Ok(()),
        }
    }

    fn keep(&mut self, dialled: RedisResult<Connection>) -> Result<Connection> {
        match dialled {
            Ok(connection) => {
                self.connection = Some(connection.clone());
                Ok(connection)
            }
            Err(cause) => {
                self.record_failure();
                Err(Error::unavailable("Redis", cause))
            }
        }
    }

    /// Any error drops a node's connection. After a failover the old primary answers READONLY on a
    /// healthy socket, and only dialling resolves the name anew.
    fn record_failure(&mut self) {
        self.failed_at = Some(Instant::now());
        self.drop_node_connection();
    }

    /// A cluster's connection stays. It mends itself, and it knows the other nodes if the one in
    /// the URL is lost.
    fn drop_node_connection(&mut self) {
        self.connection
            .take_if(|connection| matches!(connection, Connection::Node(_)));
    }
}

#[derive(Clone)]
enum Connection {
    /// To the one server that the URL names.
    Node(MultiplexedConnection),
    /// To every node of a cluster.
    Cluster(ClusterConnection),
}

impl Connection {
    async fn send<T: FromRedisValue>(self, request: Request<'_>) -> RedisResult<T> {
        match self {
            Connection::Node(mut node) => request.send_on(&mut node).await,
            Connection::Cluster(mut cluster) => request.send_on(&mut cluster).await,
        }
    }
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Command(&'a Cmd),
    Script(&'a ScriptInvocation<'a>),
}

impl Request<'_> {
    async fn send_on<T: FromRedisValue>(
        self,
        connection: &mut impl ConnectionLike,
    ) -> RedisResult<T> {
        match self {
            Request::Command(command) => command.query_async(connection).await,
            Request::Script(script) => script.invoke_async(connection).await,
        }
    }
}
