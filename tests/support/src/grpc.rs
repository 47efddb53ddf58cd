//! Makes a gRPC call look like an HTTP request: a route and JSON go in, and a [`Reply`] comes out.

use bytes::Bytes;
use muster_common::Error;
use muster_gateway::json::{from_wire, to_wire};
use muster_proto::contract::{self, Method};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::{Value, json};
use tonic::{Code, Extensions, Request, client::Grpc, metadata::MetadataMap, transport::Channel};

use crate::{codec::BytesCodec, reply::Reply};

/// The RPC behind a route, and the encoded request that the URL and the JSON body stand for.
pub(crate) fn encode(route: &str, body: &str) -> (&'static Method, Vec<u8>) {
    let (route, query) = route.split_once('?').unwrap_or((route, ""));

    let (method, mut params) = contract::methods()
        .iter()
        .find_map(|method| Some((method, path_params(&method.rules.route, route)?)))
        .unwrap_or_else(|| panic!("no RPC has the route {route}"));

    let query_params = form_urlencoded::parse(query.as_bytes()).into_owned();
    params.extend(query_params.filter(|(_, value)| !value.is_empty()));

    let (message, faults) = to_wire(&method.input, &params, body);
    assert!(
        faults.is_empty(),
        "this cannot be said in protobuf: {faults}"
    );

    (method, message)
}

/// The name and value of each `{parameter}` in the pattern, if the route matches it.
fn path_params(pattern: &str, route: &str) -> Option<Vec<(String, String)>> {
    if pattern.split('/').count() != route.split('/').count() {
        return None;
    }

    let mut params = Vec::new();
    for (expected, sent) in pattern.split('/').zip(route.split('/')) {
        if expected.starts_with('{') {
            params.push((expected.trim_matches(['{', '}']).into(), sent.into()));
        } else if expected != sent {
            return None;
        }
    }

    Some(params)
}

/// The name under which `muster serve` runs the service that has this method.
pub(crate) fn service_name(method: &Method) -> String {
    method.package.split('.').nth(1).unwrap().replace('_', "-")
}

pub(crate) async fn call(
    channel: Channel,
    method: &'static Method,
    headers: HeaderMap,
    message: Vec<u8>,
) -> Reply {
    let mut grpc = Grpc::new(channel);
    grpc.ready().await.unwrap();

    let metadata = MetadataMap::from_headers(headers);
    let request = Request::from_parts(metadata, Extensions::default(), Bytes::from(message));
    let path = method.path.parse().unwrap();

    match grpc.unary(request, path, BytesCodec).await {
        Ok(response) => {
            let json = from_wire(&method.output, response.get_ref()).unwrap();

            Reply {
                status: 200,
                body: serde_json::from_slice(&json).unwrap(),
                headers: HeaderMap::new(),
            }
        }
        Err(status) => error_reply(&Error::from_status("the server", &status)),
    }
}

/// The error as the gateway would send it.
fn error_reply(error: &Error) -> Reply {
    let fields: Vec<Value> = error
        .fields
        .iter()
        .map(|fault| json!({"path": fault.path, "problem": fault.problem}))
        .collect();

    let mut headers = HeaderMap::new();
    if let Some(wait) = error.retry_after {
        headers.insert(RETRY_AFTER, wait.as_secs().max(1).into());
    }

    Reply {
        status: http_status(error),
        body: json!({
            "error": {
                "code": error.reason,
                "message": error.message,
                "fields": fields,
            },
        }),
        headers,
    }
}

fn http_status(error: &Error) -> u16 {
    match error.code {
        Code::InvalidArgument => 400,
        Code::Unauthenticated => 401,
        Code::PermissionDenied => 403,
        Code::NotFound => 404,
        Code::AlreadyExists | Code::FailedPrecondition => 409,
        Code::ResourceExhausted if error.reason == "payload_too_large" => 413,
        Code::ResourceExhausted => 429,
        Code::Unavailable => 503,
        _ => 500,
    }
}
