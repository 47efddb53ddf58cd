//! Accepts a bounded number of connections, with a time limit on sending headers.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::ConnectInfo, response::Response};
use http::{HeaderValue, header};
use hyper::body::Incoming;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use muster_common::{load::Capacity, shutdown::Stopping};
use tokio::{net::TcpListener, sync::Semaphore};
use tower::ServiceExt;

pub async fn run(listener: TcpListener, router: Router, capacity: Capacity, stopping: Stopping) {
    let mut http = hyper::server::conn::http1::Builder::new();
    // This also closes a connection that stays idle for that long.
    http.timer(TokioTimer::new())
        .header_read_timeout(capacity.read_timeout)
        .max_buf_size(64 << 10);
    let most = capacity.max_in_flight.max(512) * 8;
    let (connections, places) = (GracefulShutdown::new(), Arc::new(Semaphore::new(most)));
    let accept = async || {
        (
            places.clone().acquire_owned().await,
            listener.accept().await,
        )
    };
    while let Some((place, accepted)) = stopping.stop.run_until_cancelled(accept()).await {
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
        // Idle connections must not take the last places, or outlast the server and fail their next request.
        let (crowded, leaving) = (
            places.available_permits() < most / 2,
            Arc::new(stopping.leaving.clone()),
        );
        let service = router
            .clone()
            .map_request(move |mut request: http::Request<Incoming>| {
                request.extensions_mut().insert(ConnectInfo(peer));
                request
            });
        let service = service.map_response(move |mut response: Response| {
            if crowded || leaving.is_cancelled() {
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            response
        });
        let serving = connections
            .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
        tokio::spawn(async move { (serving.await, place) });
    }
    drop(listener);
    connections.shutdown().await;
}
