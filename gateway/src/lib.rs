//! The HTTP/JSON gateway. Its routes come from the proto descriptors, and it does nothing but call gRPC.

mod api;
mod backends;
mod body;
mod caller;
mod dashboard;
mod docs;
pub mod json;
mod mcp;
mod reply;
mod server;

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::State,
    http::Uri,
    response::Response,
    routing::{any, get},
};
use ipnet::IpNet;
use muster_common::{
    Error, auth,
    load::{Capacity, Load},
    shutdown::Stopping,
};
use secrecy::SecretString;
use tokio::net::TcpListener;
use tonic::Code;

pub use self::{backends::Backends, body::text};

pub struct Settings {
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    pub capacity: Capacity,
    /// The address that agents and people use, when it is not the one that requests name.
    pub public_url: Option<String>,
    pub sign_in_link: Option<SignInLink>,
}

/// Signs a person in, once.
pub struct SignInLink {
    pub token: SecretString,
    pub key: SecretString,
}

struct Gateway {
    backends: Backends,
    trusted_proxies: Vec<IpNet>,
    load: Load,
    public_url: Option<String>,
    sign_in_link: Mutex<Option<SignInLink>>,
    cookie_key: [u8; 32],
    stopping: Stopping,
}

fn rpc(name: &str) -> Result<&'static muster_proto::contract::Method, Error> {
    muster_proto::contract::methods()
        .iter()
        .find(|method| method.name == name)
        .ok_or_else(|| Error::internal("no such method"))
}

pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    backends: Backends,
    stopping: Stopping,
) {
    let gateway = Gateway {
        cookie_key: auth::hash(&format!(
            "cookies {}",
            backends.ingest.credential().to_str().unwrap_or_default()
        )),
        backends,
        stopping: stopping.clone(),
        trusted_proxies: settings.trusted_proxies,
        load: Load::new(settings.capacity),
        public_url: settings.public_url,
        sign_in_link: Mutex::new(settings.sign_in_link),
    };
    let router = api::routes()
        .merge(docs::routes())
        .merge(dashboard::routes())
        .route("/mcp", any(mcp::handle))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::new(gateway));
    server::run(listener, router, settings.capacity, stopping).await;
}

type Routes = Router<Arc<Gateway>>;

/// Ready means that a check-in can be taken, which needs ingest alone.
async fn ready(State(gateway): State<Arc<Gateway>>) -> Result<&'static str, reply::Refusal> {
    if gateway.stopping.leaving.is_cancelled() {
        return Err(Error::still_unavailable("this gateway").into());
    }
    gateway.backends.ingest_is_serving().await?;
    Ok("ok\n")
}

async fn no_route(uri: Uri) -> Response {
    let hint = api::nearest_route(uri.path())
        .map(|route| format!("; the nearest is {route}"))
        .unwrap_or_default();
    reply::error(&Error::not_found(format!("there is no such route{hint}")))
}

async fn wrong_method(method: http::Method) -> Response {
    let message =
        format!("this route does not take {method}; the Allow header lists what it does take");
    reply::error(&Error::new(
        Code::Unimplemented,
        reply::METHOD_NOT_ALLOWED,
        message,
    ))
}
