//! A plain HTTP port for probes and metrics, which cannot show a certificate.

use axum::{Router, routing::get};
use http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::telemetry::metrics;

/// Neither probe looks at a dependency. Restarting or hiding every replica at once mends no outage, and would stop the
/// calls that can do without it.
pub async fn serve(listener: TcpListener, leaving: CancellationToken) -> std::io::Result<()> {
    let ready = async move || match leaving.is_cancelled() {
        true => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        false => (StatusCode::OK, "ok\n"),
    };
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route(
            "/metrics",
            get(async || {
                (
                    [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)],
                    metrics::render(),
                )
            }),
        );
    axum::serve(listener, router).await
}
