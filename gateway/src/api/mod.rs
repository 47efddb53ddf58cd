//! `/api/v1`: one route for each RPC that declares one.

use std::{net::IpAddr, pin::pin, sync::Arc};

use axum::{
    extract::{FromRequestParts, RawPathParams, Request, State},
    response::Response,
    routing::{MethodFilter, on},
};
use http::{HeaderMap, StatusCode, request::Parts};
use muster_common::{Error, Result, grpc::headers, telemetry::RequestTrace};
use muster_proto::{
    contract::{self, Method},
    faults::Faults,
};
use serde_json::Value;
use tonic::Code;

use crate::{Gateway, Routes, backends::Forwarded, body, caller, json, reply};

const PREFIX: &str = "/api/v1";

pub(crate) fn routes() -> Routes {
    contract::methods()
        .iter()
        .fold(Routes::new(), |routes, method| {
            let Some((verb, path)) = method.route() else {
                return routes;
            };
            let filter = match verb {
                "GET" => MethodFilter::GET,
                "PUT" => MethodFilter::PUT,
                "PATCH" => MethodFilter::PATCH,
                "DELETE" => MethodFilter::DELETE,
                _ => MethodFilter::POST,
            };
            routes.route(
                &format!("{PREFIX}{path}"),
                on(filter, move |State(gateway), request| {
                    handle(gateway, method, request)
                }),
            )
        })
}

/// The route most like a path that matched none.
pub(crate) fn nearest_route(path: &str) -> Option<String> {
    let path: String = path.chars().take(200).collect();
    let likeness = |route: &String| {
        // A parameter matches whatever stands in its place.
        let sent = path.split('/').map(Some).chain(std::iter::repeat(None));
        let filled = route
            .split('/')
            .zip(sent)
            .map(|(part, sent)| sent.filter(|_| part.starts_with('{')).unwrap_or(part));
        strsim::levenshtein(&filled.collect::<Vec<_>>().join("/"), &path)
    };
    contract::methods()
        .iter()
        .filter_map(Method::route)
        .map(|(_, route)| format!("{PREFIX}{route}"))
        .min_by_key(likeness)
}

async fn handle(gateway: Arc<Gateway>, method: &'static Method, request: Request) -> Response {
    let request_trace = request_trace("http", method, &method.rules.route, request.headers());
    request_trace
        .observe(pin!(forward(&gateway, method, request)), code)
        .await
        .unwrap_or_else(|error| reply::error(&error))
}

fn request_trace(
    door: &'static str,
    method: &'static Method,
    name: &str,
    headers: &HeaderMap,
) -> RequestTrace {
    RequestTrace::new(
        door,
        (!method.rules.private).then_some((&method.name, name)),
        headers,
    )
}

fn code<T>(outcome: &Result<T>) -> Code {
    outcome
        .as_ref()
        .map_or_else(|error| error.code, |_| Code::Ok)
}

async fn forward(gateway: &Gateway, method: &'static Method, request: Request) -> Result<Response> {
    let _place = gateway.load.admit()?;
    let (mut parts, body) = request.into_parts();
    caller::same_origin(&parts.headers)?;
    let address = gateway.address(&parts)?;

    let params = params(&mut parts).await?;
    let (bytes, _held) = body::read(
        &gateway.load,
        &parts.headers,
        body,
        method.max_request_bytes(),
    )
    .await?;
    let encode = || match body::text(&bytes) {
        // An empty variable in a script must not pass for empty goals, or an empty history.
        Ok(text)
            if text.trim().is_empty()
                && (parts.method == http::Method::PUT || method.rules.large) =>
        {
            (
                Vec::new(),
                Faults::one("", "has no body; send {} if it is meant to be empty"),
            )
        }
        Ok(text) => json::to_wire(&method.input, &params, &text),
        Err(problem) => (Vec::new(), Faults::one("", problem)),
    };
    let (message, faults) = if bytes.len() > 256 << 10 {
        tokio::task::block_in_place(encode)
    } else {
        encode()
    };

    let (metadata, answer) = gateway
        .backends
        .call(
            method,
            Forwarded {
                message,
                faults,
                headers: &parts.headers,
                address,
            },
        )
        .await?;
    let special = metadata
        .get(headers::HTTP_STATUS)
        .and_then(|code| StatusCode::from_bytes(code.as_bytes()).ok());
    let usual = || StatusCode::from_u16(method.rules.status.try_into().ok()?).ok();
    let body = json::from_wire(&method.output, &answer)
        .map_err(|_| Error::internal("a reply is not protobuf"))?;
    Ok(reply::json(
        special.or_else(usual).unwrap_or(StatusCode::OK),
        body,
    ))
}

impl Gateway {
    /// The same call as a route makes, for MCP and the pages.
    pub(crate) async fn invoke(
        &self,
        method: &'static Method,
        request: &Value,
        headers: &HeaderMap,
        address: IpAddr,
    ) -> Result<Value> {
        let called = async {
            let (message, faults) = json::to_wire(&method.input, &[], &request.to_string());
            let (_, answer) = self
                .backends
                .call(
                    method,
                    Forwarded {
                        message,
                        faults,
                        headers,
                        address,
                    },
                )
                .await?;
            let body = json::from_wire(&method.output, &answer)
                .map_err(|_| Error::internal("a reply is not protobuf"))?;
            serde_json::from_slice(&body).map_err(Error::internal)
        };
        request_trace("call", method, &method.name, headers)
            .observe(pin!(called), code)
            .await
    }
}

/// The fields that the URL gives: its path's parameters, then its query's.
async fn params(parts: &mut Parts) -> Result<Vec<(String, String)>> {
    let path = RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|_| Error::invalid("", "has a path that is not UTF-8"))?;
    let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    // `?health=` is a form's way of giving no value.
    let query = query.into_owned().filter(|(_, value)| !value.is_empty());
    Ok(path
        .iter()
        .map(|(name, value)| (name.into(), value.into()))
        .chain(query)
        .collect())
}
