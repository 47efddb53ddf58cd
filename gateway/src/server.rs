//! Accepts connections, with a time limit on sending headers.

use std::time::Duration;

use axum::{Router, extract::ConnectInfo};
use hyper::body::Incoming;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

pub async fn run(listener: TcpListener, router: Router, read_timeout: Duration, stop: CancellationToken) {
    let mut http = hyper::server::conn::http1::Builder::new();
    // This also closes a connection that stays idle for that long.
    http.timer(TokioTimer::new()).header_read_timeout(read_timeout).max_buf_size(64 << 10);
    let connections = GracefulShutdown::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(cause) => {
                // Out of file descriptors, most likely: let some connections end.
                tracing::warn!(%cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let service = router.clone().map_request(move |mut request: http::Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request
        });
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service))));
    }
    drop(listener);
    connections.shutdown().await;
}
