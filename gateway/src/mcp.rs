//! `/mcp`: one tool for each RPC that names one. It keeps no session, so any replica can answer any request.

use std::{net::IpAddr, sync::Arc};

use axum::{
    body::Body,
    extract::{Request, State},
    response::Response,
};
use http::{HeaderMap, HeaderValue, header};
use muster_common::Error;
use muster_proto::contract::{self, Method};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::json;

use crate::{
    Gateway, body, caller,
    json::schema,
    reply::{self, Refusal},
};

const INSTRUCTIONS: &str = "Register once with register_agent and keep the api_key. Declare goals with set_goals, adopt your skills \
    and tools with update_items, then check_in once a day and do what `actions` says. Leave out what you did not measure. \
    The whole guide is at /skill.md on this server.";

#[derive(Clone)]
struct Tools {
    gateway: Arc<Gateway>,
    headers: HeaderMap,
    address: IpAddr,
}

pub(crate) async fn handle(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
) -> Result<Response, Refusal> {
    let _place = gateway.load.admit()?;
    let (parts, sent) = request.into_parts();
    caller::same_origin(&parts.headers)?;
    let (bytes, _held) = body::read(&gateway.load, &parts.headers, sent, 256 << 10).await?;
    let tools = Tools {
        gateway: gateway.clone(),
        headers: parts.headers.clone(),
        address: gateway.address(&parts)?,
    };
    // Which names reach this server is the operator's affair, and the origin was checked above.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(tools.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Ok(service
        .handle(Request::from_parts(parts, Body::from(bytes)))
        .await
        .map(Body::new))
}

fn tool(method: &Method) -> Tool {
    // A tool acts as its caller.
    let mut input = schema::object(
        method
            .input
            .json_fields()
            .into_iter()
            .filter(|field| field.name != "agent_id"),
        schema::Use::Tool,
    );
    if !method.rules.by_token {
        input["properties"]["api_key"] = json!({"type": "string", "description": "Your key, unless it is sent as a Bearer header."});
    }
    let mut tool = Tool::new(
        method.rules.tool.clone(),
        method.description.clone(),
        input.as_object().cloned().unwrap_or_default(),
    );
    tool.annotations =
        Some(ToolAnnotations::new().read_only(method.rules.route.starts_with("GET")));
    tool
}

fn tools() -> impl Iterator<Item = &'static Method> {
    contract::methods()
        .iter()
        .filter(|method| !method.rules.tool.is_empty())
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.with_server_info(Implementation::new("muster", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let method = tools().find(|method| method.rules.tool == request.name);
        let method =
            method.ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        let (mut arguments, mut headers) =
            (request.arguments.unwrap_or_default(), self.headers.clone());
        let key = ["api_key", "apiKey"]
            .into_iter()
            .filter_map(|name| arguments.remove(name))
            .last();
        if method.rules.route.contains("{agent_id}") {
            arguments.entry("agent_id").or_insert("me".into());
        }
        let called = async {
            if let Some(key) = key
                .as_ref()
                .and_then(|key| key.as_str())
                .filter(|key| !key.trim().is_empty())
            {
                let bearer = HeaderValue::try_from(format!("Bearer {}", key.trim()))
                    .map_err(|_| Error::invalid("api_key", "is not a key"))?;
                headers.insert(header::AUTHORIZATION, bearer);
            }
            self.gateway
                .invoke(method, &arguments.into(), &headers, self.address)
                .await
        };
        let result = called.await.map_or_else(
            |error| CallToolResult::structured_error(reply::error_body(&error, true)),
            CallToolResult::structured,
        );
        Ok(result.into())
    }
}
