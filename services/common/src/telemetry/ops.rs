//! The port for probes and metrics. It is plain HTTP, because a probe cannot show a certificate.
//!
//! Neither probe looks at a dependency. Restarting or hiding every replica at once mends no outage,
//! and would stop the calls that can do without that dependency.

use std::io;

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::metrics;

/// Serves for ever. The process reports that it is not ready once `leaving` is cancelled.
pub async fn serve(listener: TcpListener, leaving: CancellationToken) -> io::Result<()> {
    let router = Router::new()
        .route("/healthz", get(liveness))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .with_state(leaving);
    axum::serve(listener, router).await
}

async fn liveness() -> &'static str {
    "ok\n"
}

async fn readiness(State(leaving): State<CancellationToken>) -> impl IntoResponse {
    if leaving.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn scrape() -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)];
    (headers, metrics::render())
}
