//! Stands before every RPC: sheds load, checks the key and the role, applies the rate limit and bounds the body.

use std::{
    convert::Infallible,
    net::{IpAddr, Ipv4Addr},
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
};

use http::{HeaderMap, Request, Response};
use http_body_util::Full;
use muster_proto::{
    contract::{self, Method},
    options::v1::MethodRules,
    wire,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use tonic::{Code, Status, body::Body, service::Routes, transport::server::TcpConnectInfo};
use tower::{Service, ServiceExt};

use crate::{
    Error, Result,
    auth::{self, Actor, KeyCache, KeyDirectory, KeyHash},
    client::FRAME_HEADER,
    grpc::{call::Caller, deadline, headers, limiter::Limiter},
    load::{Capacity, Load},
    telemetry::RequestTrace,
};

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

    pub(crate) fn before(self, routes: Routes) -> Gated {
        Gated {
            gate: Arc::new(self),
            routes: routes.prepare(),
        }
    }

    async fn pass(
        &self,
        method: &Method,
        request: Request<Body>,
        routes: Routes,
    ) -> Result<Response<Body>> {
        let (mut parts, body) = request.into_parts();
        let from_service = self.is_service(method, &parts.headers);
        // A service's call is part of work that was admitted already, and shedding it would waste that work.
        let _place = if from_service {
            None
        } else {
            Some(self.load.admit()?)
        };

        let mut caller = Caller {
            actor: None,
            address: self.address(&parts),
        };
        if !from_service && !method.rules.by_token {
            if let Some(hash) = bearer(&parts.headers, "authorization") {
                caller.actor = self.keys.find(hash, &*self.directory).await?;
            }
            self.limiter.count(&caller).await?;
            authorize(
                &method.rules,
                caller.actor.as_ref(),
                parts.headers.contains_key("authorization"),
            )?;
        }
        parts.extensions.insert(caller);

        let (frame, _held) = self
            .load
            .read(body, method.max_request_bytes() + FRAME_HEADER)
            .await?;
        inspect(method, &frame)?;
        let Ok(response) = routes
            .oneshot(Request::from_parts(parts, Body::new(Full::new(frame))))
            .await;
        if method.rules.by_token && code(&response) != Code::Ok {
            self.limiter.count(&caller).await?;
        }
        Ok(response)
    }

    fn is_service(&self, method: &Method, headers: &HeaderMap) -> bool {
        method.rules.services && bearer(headers, "authorization") == Some(self.service_key)
    }

    fn address(&self, parts: &http::request::Parts) -> IpAddr {
        let vouched = bearer(&parts.headers, headers::GATEWAY) == Some(self.service_key);
        let forwarded = parts
            .headers
            .get(headers::CLIENT_ADDRESS)
            .filter(|_| vouched);
        let peer = || {
            Some(
                parts
                    .extensions
                    .get::<TcpConnectInfo>()?
                    .remote_addr()?
                    .ip(),
            )
        };
        forwarded
            .and_then(|text| text.to_str().ok()?.parse().ok())
            .or_else(peer)
            .unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }
}

/// Refuses a message that is malformed, or that would take far more memory than any real one once decoded.
fn inspect(method: &Method, frame: &[u8]) -> Result<()> {
    let message = match frame.split_at_checked(FRAME_HEADER) {
        Some(([0, ..], message)) => message,
        // Tonic explains that it is missing or compressed.
        _ => return Ok(()),
    };
    let size = wire::decoded_size(&method.input, message)
        .map_err(|_| Error::invalid("", "is not valid protobuf"))?;
    if size > 16 * method.max_request_bytes() {
        let too_large = Error::too_large(method.max_request_bytes());
        return Err(Error {
            message: "the request has too many entries; send it in parts".into(),
            ..too_large
        });
    }
    Ok(())
}

/// The hash of the key in a header. Comparing hashes takes a time that says nothing about the key.
fn bearer(headers: &HeaderMap, name: &str) -> Option<KeyHash> {
    let (scheme, key) = headers.get(name)?.to_str().ok()?.trim().split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| auth::hash(key.trim()))
}

fn authorize(rules: &MethodRules, actor: Option<&Actor>, sent_key: bool) -> Result<()> {
    match actor {
        None if sent_key => Err(Error::unauthenticated(
            "the key is unknown or revoked, or was not sent as `Bearer <key>`",
        )),
        None if rules.no_key => Ok(()),
        None => Err(Error::unauthenticated(
            "this needs a key: send `authorization: Bearer <key>`",
        )),
        Some(actor)
            if rules.no_key || rules.any_key || rules.roles().any(|role| role == actor.role) =>
        {
            Ok(())
        }
        Some(actor) => {
            let allowed: Vec<_> = rules.roles().map(auth::role_name).collect();
            let allowed = if allowed.is_empty() {
                "no role may".into()
            } else {
                format!("it takes: {}", allowed.join(", "))
            };
            Err(Error::forbidden(format!(
                "the role {} may not do this; {allowed}",
                auth::role_name(actor.role)
            )))
        }
    }
}

#[derive(Clone)]
pub(crate) struct Gated {
    gate: Arc<Gate>,
    routes: Routes,
}

impl Service<Request<Body>> for Gated {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Body>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let Gated { gate, routes } = self.clone();
        let Some(method) = contract::method(request.uri().path()) else {
            // Health and reflection need no key. Nothing else outside the contract is mounted.
            return Box::pin(routes.oneshot(request));
        };
        // A service's call that is part of no trace is housekeeping, or is made for a private call.
        let untraced = gate.is_service(method, request.headers())
            && !request.headers().contains_key("traceparent");
        let names =
            (!method.rules.private && !untraced).then(|| (method.name.as_str(), &method.path[1..]));
        let request_trace = RequestTrace::new("rpc", names, request.headers());
        Box::pin(async move {
            let served = pin!(async {
                let outcome = timeout(deadline(method), gate.pass(method, request, routes)).await;
                let outcome = outcome
                    .unwrap_or_else(|elapsed| Err(Error::unavailable("the service", elapsed)));
                outcome.unwrap_or_else(|error| Status::from(error).into_http())
            });
            Ok(request_trace.observe(served, code).await)
        })
    }
}

/// A failed unary call carries its status in the headers.
fn code(response: &Response<Body>) -> Code {
    response
        .headers()
        .get("grpc-status")
        .map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auth::Role;

    #[test]
    fn a_method_that_declares_no_roles_is_refused_to_everyone() {
        let admin = Actor {
            id: uuid::Uuid::nil().into(),
            role: Role::Admin,
            key_id: uuid::Uuid::nil().into(),
        };
        let refusal = |actor| {
            authorize(&MethodRules::default(), actor, false)
                .unwrap_err()
                .code
        };
        assert_eq!(refusal(Some(&admin)), Code::PermissionDenied);
        assert_eq!(refusal(None), Code::Unauthenticated);
    }
}
