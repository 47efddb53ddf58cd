//! `/mcp`: one tool for each RPC that names one. It keeps no session, so any replica can answer
//! any request.

mod order;
mod replies;
mod tools;

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{Request, State},
    response::Response,
};
use http::{HeaderValue, header};
use http_body_util::BodyExt;
use muster_common::load::Sender;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use self::tools::ToolServer;
use crate::{body, reply::ApiError, state::Gateway};

const MAX_REQUEST_BYTES: usize = 256 << 10;

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const JSON_OR_EVENTS: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

pub async fn handle(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    gateway.origins.check(&parts.headers)?;

    let address = gateway.client_address(&parts)?;
    let sender = Sender::new(address, &parts.headers);
    let mut received = body::receive(&gateway.load, &sender, body, MAX_REQUEST_BYTES).await?;
    let body = {
        // A call of a tool takes a place of its own, which depends on the tool and its key.
        let _place = gateway.load.admit(&sender)?;
        received.decompress(&parts.headers)?
    };

    let server = ToolServer {
        gateway: gateway.clone(),
        headers: parts.headers.clone(),
        address,
    };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // The page's origin and the server's name were checked above.
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );

    // Real clients name fewer media types than the specification asks for, and JSON suits them all.
    parts.headers.insert(header::ACCEPT, JSON_OR_EVENTS);
    parts.headers.insert(header::CONTENT_TYPE, JSON);

    let request = Request::from_parts(parts, Body::from(body));
    let (parts, body) = service.handle(request).await.into_parts();
    if parts.headers.get(header::CONTENT_TYPE) != Some(&JSON) {
        return Ok(Response::from_parts(parts, Body::new(body)));
    }

    let Ok(json) = body.collect().await;
    let json = order::of_text(json.to_bytes());
    Ok(Response::from_parts(parts, Body::from(json)))
}
