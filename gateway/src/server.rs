//! Accepts a bounded number of connections, with a time limit on sending headers.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, response::Response};
use http::{HeaderValue, Request, header};
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use muster_common::{
    BoxError,
    load::{Capacity, Load},
    shutdown::Stopping,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tower::ServiceExt;

use crate::{backends::Backends, router, settings::Settings, state::Gateway};

/// The connections that may be open for each request that may be in flight.
const CONNECTIONS_PER_REQUEST: usize = 8;
/// The limit on connections is never lower than this, however few requests may be in flight.
const MIN_CONNECTION_LIMIT: usize = 4096;
/// The most that a connection buffers, which also bounds a request's headers.
const MAX_BUFFER_BYTES: usize = 64 << 10;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Serves HTTP until it is told to stop, and then finishes the requests in flight.
pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    backends: Backends,
    stopping: Stopping,
) {
    let gateway = Gateway {
        backends,
        load: Load::new(settings.capacity),
        trusted_proxies: settings.trusted_proxies,
        public_url: settings.public_url,
        stopping: stopping.clone(),
    };
    let router = router::new(Arc::new(gateway), settings.sign_in_link);

    Server::new(router, settings.capacity, stopping)
        .run(listener)
        .await;
}

struct Server {
    router: Router,
    http: http1::Builder,
    max_connections: usize,
    /// One permit for each connection that may still be opened.
    permits: Arc<Semaphore>,
    connections: GracefulShutdown,
    stopping: Stopping,
}

struct Connection {
    stream: TcpStream,
    peer: SocketAddr,
    permit: OwnedSemaphorePermit,
}

impl Server {
    fn new(router: Router, capacity: Capacity, stopping: Stopping) -> Self {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            // This also closes a connection that stays idle for that long.
            .header_read_timeout(capacity.read_timeout)
            .max_buf_size(MAX_BUFFER_BYTES);

        let max_connections =
            (capacity.max_in_flight * CONNECTIONS_PER_REQUEST).max(MIN_CONNECTION_LIMIT);

        Server {
            router,
            http,
            max_connections,
            permits: Arc::new(Semaphore::new(max_connections)),
            connections: GracefulShutdown::new(),
            stopping,
        }
    }

    async fn run(self, listener: TcpListener) {
        let stop = &self.stopping.stop;
        while let Some(accepted) = stop.run_until_cancelled(self.accept(&listener)).await {
            match accepted {
                Ok(connection) => self.spawn(connection),
                Err(cause) => {
                    // The likely cause is a lack of file descriptors, so let some connections end.
                    tracing::warn!(%cause, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }

        drop(listener);
        self.connections.shutdown().await;
    }

    /// Waits until there is room for another connection, and then for that connection.
    async fn accept(&self, listener: &TcpListener) -> Result<Connection, BoxError> {
        let permit = self.permits.clone().acquire_owned().await?;
        let (stream, peer) = listener.accept().await?;
        Ok(Connection {
            stream,
            peer,
            permit,
        })
    }

    fn spawn(&self, connection: Connection) {
        let Connection {
            stream,
            peer,
            permit,
        } = connection;
        let _ = stream.set_nodelay(true);

        let add_peer = move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request
        };

        // Idle connections must not take the last permits, or outlast the server and fail their
        // next request.
        let crowded = self.permits.available_permits() < self.max_connections / 2;
        // The service is cloned for each request, and to clone the token itself takes a lock.
        let leaving = Arc::new(self.stopping.leaving.clone());
        let close_if_needed = move |mut response: Response| {
            if crowded || leaving.is_cancelled() {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(header::CONNECTION, close);
            }
            response
        };

        let service = self
            .router
            .clone()
            .map_request(add_peer)
            .map_response(close_if_needed);
        let serving = self
            .http
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
        let serving = self.connections.watch(serving);

        tokio::spawn(async move {
            // A connection that breaks concerns only its client.
            let _ = serving.await;
            drop(permit);
        });
    }
}
