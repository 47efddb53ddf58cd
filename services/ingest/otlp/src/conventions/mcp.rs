//! The spans of MCP libraries. One that is inside a tool's span is no second call, but it may be
//! the only one to show that the call failed.

use serde::{Deserialize, de::IgnoredAny};

use super::{CALL, is_private, read_call};
use crate::{
    Outcome,
    attributes::Key,
    fact::{Call, State},
    record::{Facts, Record, Span},
};

const CALL_METHOD: &str = "tools/call";

/// Whether an MCP library made the span. One may instead add its attributes to the framework's
/// span, which alone knows the id that the model gave the call.
pub fn is_transport(span: &Span) -> bool {
    let attributes = &span.record.attributes;
    attributes.text(Key::McpMethod).is_some() && attributes.text(Key::ToolCallId).is_none()
}

pub fn read_span(span: &Span, facts: &mut Facts) {
    if span.record.attributes.text(Key::McpMethod) != Some(CALL_METHOD) || span.is_server {
        return;
    }
    // A span that names no tool may be about a mood.
    let Some(tool) = tool(span) else {
        return;
    };
    let Some(parent) = span.id_of_parent(CALL) else {
        return read_call(tool, span, facts);
    };
    if span.failed() && !is_private(tool) {
        let failure = Call {
            name: None,
            outcome: Some(Outcome::Failure),
        };
        facts.add(parent, &span.record, State::Call(failure));
    }
}

/// The tool by its attribute, or by a span's name like `MCP send tools/call lookup`.
fn tool<'a>(span: &Span<'a>) -> Option<&'a str> {
    let in_span_name = || span.name.split_once(CALL_METHOD)?.1.strip_prefix(' ');
    let stated = span.record.attributes.text(Key::GenAiToolName);
    stated
        .or_else(in_span_name)
        .filter(|tool| !tool.trim().is_empty())
}

/// The part of a tool's result that is read.
#[derive(Deserialize)]
struct CallResult {
    #[serde(rename = "content")]
    _content: Vec<IgnoredAny>,
    #[serde(rename = "isError")]
    is_error: bool,
}

/// Whether the tool's result is, as a whole, an MCP result that reports an error.
pub fn result_is_error(record: &Record) -> bool {
    let keys = [Key::ToolResult, Key::VercelToolResult];
    let json = record.attributes.first_text(&keys).unwrap_or_default();
    json.starts_with('{') && serde_json::from_str(json).is_ok_and(|it: CallResult| it.is_error)
}
