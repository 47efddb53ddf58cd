//! The HTTP/JSON gateway. Its routes come from the proto descriptors, and it does nothing but call gRPC.

mod api;
mod backends;
mod body;
mod client;
pub mod json;
mod reply;
mod server;

use std::sync::Arc;

use axum::{Router, extract::State, http::Uri, response::Response, routing::get};
use ipnet::IpNet;
use muster_common::{
    Error,
    load::{Capacity, Load},
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::Code;

pub use self::{
    backends::{Backends, Encoded},
    body::text,
};

pub struct Settings {
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    pub capacity: Capacity,
}

struct Gateway {
    backends: Backends,
    trusted_proxies: Vec<IpNet>,
    load: Load,
}

/// Serves until `stop`, then finishes the requests in flight.
pub async fn serve(listener: TcpListener, settings: Settings, backends: Backends, stop: CancellationToken) {
    let gateway = Gateway { backends, trusted_proxies: settings.trusted_proxies, load: Load::new(settings.capacity) };
    let router = api::routes()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::new(gateway));
    server::run(listener, router, settings.capacity.read_timeout, stop).await;
}

type Routes = Router<Arc<Gateway>>;

/// Ready means that a check-in can be taken, which needs ingest alone.
async fn ready(State(gateway): State<Arc<Gateway>>) -> Result<&'static str, reply::Refusal> {
    gateway.backends.ingest_is_serving().await?;
    Ok("ok\n")
}

async fn no_route(uri: Uri) -> Response {
    let hint = api::nearest_route(uri.path()).map(|route| format!("; the nearest is {route}")).unwrap_or_default();
    reply::error(&Error::not_found(format!("there is no such route{hint}")))
}

async fn wrong_method(method: http::Method) -> Response {
    let message = format!("this route does not take {method}; the Allow header lists what it does take");
    reply::error(&Error::new(Code::Unimplemented, reply::METHOD_NOT_ALLOWED, message))
}
