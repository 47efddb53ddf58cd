//! Which tool a record of Claude Code is about.

use serde::Deserialize;

use crate::{
    attributes::Key,
    fact::Named,
    moods,
    name::{self, Name},
    record::Record,
};

/// The `tool_name` of every MCP tool in the logs.
const HIDDEN_MCP_TOOL: &str = "mcp_tool";

pub enum Tool {
    Named(Named),
    HiddenServer,
    /// The call is private, or its name cannot be stored.
    Dropped,
}

/// The part of `tool_parameters` that is read.
#[derive(Deserialize)]
struct Parameters {
    mcp_server_name: Option<String>,
    mcp_tool_name: Option<String>,
}

pub fn tool(record: &Record) -> Tool {
    let attributes = &record.attributes;
    let tool = attributes.text(Key::ToolName).unwrap_or_default();
    if tool == HIDDEN_MCP_TOOL {
        return tool_in_parameters(record);
    }
    let stated = attributes.text(Key::ClaudeServer);
    let derived = name::split_mcp(tool).map(|(server, _)| server);
    if moods::is_private(stated, tool) || derived.is_some_and(moods::is_own_server) {
        return Tool::Dropped;
    }
    let name = match (stated, derived) {
        (Some(server), _) => Name::server(server).map(Named::Stated),
        (None, Some(server)) => Name::server(server).map(Named::Derived),
        (None, None) => Name::builtin(tool).map(Named::Stated),
    };
    name.map_or(Tool::Dropped, Tool::Named)
}

fn tool_in_parameters(record: &Record) -> Tool {
    let json = record.attributes.text(Key::ToolParameters);
    let parameters = json.and_then(|json| serde_json::from_str(json).ok());
    let Some(Parameters {
        mcp_server_name: Some(server),
        mcp_tool_name: Some(tool),
    }) = parameters
    else {
        return Tool::HiddenServer;
    };
    if moods::is_private(Some(&server), &tool) {
        return Tool::Dropped;
    }
    match Name::server(&server) {
        Some(name) if name::looks_like_a_name(&server) => Tool::Named(Named::Derived(name)),
        _ => Tool::HiddenServer,
    }
}
