//! The gate, which stands before every RPC.
//!
//! It sheds load, checks the key, applies the rate limit, checks the role, and bounds the body.

use std::{
    convert::Infallible,
    net::{IpAddr, Ipv4Addr},
    pin::pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response, request::Parts};
use http_body_util::Full;
use muster_proto::{
    contract::{self, Method},
    wire,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use tonic::{Code, Status, body::Body, service::Routes, transport::server::TcpConnectInfo};
use tower::{Service, ServiceExt};

use super::{
    call::Caller,
    deadline::deadline,
    headers,
    limiter::Limiter,
    roles::{Credential, authorize},
};
use crate::{
    auth::{self, KeyCache, KeyDirectory, KeyHash},
    client::frame,
    error::{Error, Result},
    load::{Capacity, Load},
    telemetry::RequestTrace,
};

const AUTHORIZATION: &str = "authorization";

/// Once it is decoded, a message may take this many times its method's limit in memory.
const MAX_DECODED_GROWTH: usize = 16;

pub struct Gate {
    service_key: KeyHash,
    keys: KeyCache,
    directory: Arc<dyn KeyDirectory>,
    limiter: Limiter,
    load: Load,
}

impl Gate {
    pub fn new(
        service_key: &SecretString,
        keys: KeyCache,
        directory: Arc<dyn KeyDirectory>,
        limiter: Limiter,
        capacity: Capacity,
    ) -> Self {
        Gate {
            service_key: auth::hash(service_key.expose_secret()),
            keys,
            directory,
            limiter,
            load: Load::new(capacity),
        }
    }

    pub(super) fn before(self, routes: Routes) -> GatedRoutes {
        GatedRoutes {
            gate: Arc::new(self),
            routes: routes.prepare(),
        }
    }

    /// Checks a request and, if it passes, gives it to its handler.
    async fn serve(
        &self,
        method: &Method,
        request: Request<Body>,
        routes: Routes,
    ) -> Result<Response<Body>> {
        let (mut parts, body) = request.into_parts();
        let from_service = self.is_service(method, &parts.headers);

        // A service's call is part of work that was admitted already, which shedding would waste.
        let _place = if from_service {
            None
        } else {
            Some(self.load.admit()?)
        };

        let mut caller = Caller {
            actor: None,
            address: self.client_address(&parts),
        };
        if !from_service && !method.rules.by_token {
            self.check_key(method, &parts.headers, &mut caller).await?;
        }
        parts.extensions.insert(caller);

        let limit = method.max_request_bytes() + frame::HEADER_BYTES;
        let (body, _budget) = self.load.read(body, limit).await?;
        check_message(method, &body)?;

        let request = Request::from_parts(parts, Body::new(Full::new(body)));
        let Ok(response) = routes.oneshot(request).await;

        // Where a token stands in for a key, only failures count against the rate limit.
        if method.rules.by_token && status_code(&response) != Code::Ok {
            self.limiter.count(&caller).await?;
        }
        Ok(response)
    }

    /// Fills in the caller's actor, counts the request, and checks the role.
    async fn check_key(
        &self,
        method: &Method,
        headers: &HeaderMap,
        caller: &mut Caller,
    ) -> Result<()> {
        if let Some(hash) = bearer_hash(headers, AUTHORIZATION) {
            caller.actor = self.keys.find(hash, &*self.directory).await?;
        }
        self.limiter.count(caller).await?;

        let credential = match caller.actor {
            Some(actor) => Credential::Valid(actor.role),
            None if headers.contains_key(AUTHORIZATION) => Credential::Invalid,
            None => Credential::Absent,
        };
        authorize(&method.rules, credential)
    }

    fn is_service(&self, method: &Method, headers: &HeaderMap) -> bool {
        method.rules.services && bearer_hash(headers, AUTHORIZATION) == Some(self.service_key)
    }

    fn client_address(&self, parts: &Parts) -> IpAddr {
        self.forwarded_address(&parts.headers)
            .or_else(|| connection_address(parts))
            .unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }

    /// The address that the gateway vouches for. Anyone else's word for it is ignored.
    fn forwarded_address(&self, sent: &HeaderMap) -> Option<IpAddr> {
        if bearer_hash(sent, headers::GATEWAY) != Some(self.service_key) {
            return None;
        }
        sent.get(headers::CLIENT_ADDRESS)?
            .to_str()
            .ok()?
            .parse()
            .ok()
    }

    fn trace(&self, method: &'static Method, headers: &HeaderMap) -> RequestTrace {
        // A service's call that is part of no trace is housekeeping, or is made for a private call.
        let is_untraced = self.is_service(method, headers) && !headers.contains_key("traceparent");
        let names = if method.rules.private || is_untraced {
            None
        } else {
            Some((method.name.as_str(), &method.path[1..]))
        };
        RequestTrace::new("rpc", names, headers)
    }
}

fn connection_address(parts: &Parts) -> Option<IpAddr> {
    let connection = parts.extensions.get::<TcpConnectInfo>()?;
    Some(connection.remote_addr()?.ip())
}

/// The hash of the key in a header. Comparing hashes takes a time that says nothing about the key.
fn bearer_hash(headers: &HeaderMap, name: &str) -> Option<KeyHash> {
    let value = headers.get(name)?.to_str().ok()?;
    let (scheme, key) = value.trim().split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(auth::hash(key.trim()))
}

/// Refuses a message that is malformed, or that would take far more memory than any real one.
fn check_message(method: &Method, body: &[u8]) -> Result<()> {
    let Some(([0, ..], message)) = body.split_at_checked(frame::HEADER_BYTES) else {
        // The message is missing or compressed, and tonic will say which.
        return Ok(());
    };
    let decoded_size = wire::decoded_size(&method.input, message)
        .map_err(|_| Error::invalid("", "is not valid protobuf"))?;

    if decoded_size > MAX_DECODED_GROWTH * method.max_request_bytes() {
        return Err(Error {
            message: "the request has too many entries; send it in parts".into(),
            ..Error::too_large(method.max_request_bytes())
        });
    }
    Ok(())
}

/// A unary call that failed carries its status in the headers.
fn status_code(response: &Response<Body>) -> Code {
    match response.headers().get("grpc-status") {
        Some(code) => Code::from_bytes(code.as_bytes()),
        None => Code::Ok,
    }
}

#[derive(Clone)]
pub(super) struct GatedRoutes {
    gate: Arc<Gate>,
    routes: Routes,
}

impl Service<Request<Body>> for GatedRoutes {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let GatedRoutes { gate, routes } = self.clone();
        let Some(method) = contract::method(request.uri().path()) else {
            // Health and reflection need no key. Nothing else outside the contract is mounted.
            return Box::pin(routes.oneshot(request));
        };

        let trace = gate.trace(method, request.headers());
        Box::pin(async move {
            let serving = pin!(async {
                timeout(deadline(method), gate.serve(method, request, routes))
                    .await
                    .unwrap_or_else(|elapsed| Err(Error::unavailable("the service", elapsed)))
                    .unwrap_or_else(|error| Status::from(error).into_http())
            });
            Ok(trace.observe(serving, status_code).await)
        })
    }
}
