//! OpenTelemetry's own convention for generative AI.

use super::Kind;
use crate::{attributes::Key, record::Span, usage::UsageKeys};

/// The current names come first, then older ones and those that frameworks add.
pub const USAGE: UsageKeys = UsageKeys {
    model: &[Key::ResponseModel, Key::RequestModel, Key::VercelModel],
    input: &[Key::Input, Key::Prompt, Key::VercelEmbeddingInput],
    cache_read: &[
        Key::CacheRead,
        Key::TraceloopCacheRead,
        Key::PydanticCacheRead,
        Key::VercelCacheRead,
    ],
    cache_write: &[
        Key::CacheWrite,
        Key::CacheCreation,
        Key::TraceloopCacheWrite,
        Key::PydanticCacheWrite,
        Key::VercelCacheWrite,
    ],
    output: &[Key::Output, Key::Completion],
    dollars: &[Key::PydanticCost, Key::Cost],
};

pub fn kind<'a>(span: &Span<'a>) -> Option<Kind<'a>> {
    let attributes = &span.record.attributes;
    let tool = attributes.text(Key::GenAiToolName);
    match attributes.text(Key::Operation) {
        Some("execute_tool") => {
            let in_span_name = span.name.strip_prefix("execute_tool ");
            tool.or(in_span_name).map(Kind::Tool)
        }
        Some("chat" | "generate_content" | "text_completion") => Some(Kind::Request(&USAGE)),
        // Vercel's AI SDK puts a second span, which has no tokens, around this one.
        Some("embeddings") => attributes.value(Key::Input).map(|_| Kind::Request(&USAGE)),
        Some("invoke_agent" | "invoke_workflow") => Some(Kind::Agent),
        Some(_) => None,
        // Older versions of Pydantic AI name no operation on a tool's span.
        None => attributes.text(Key::ToolCallId).and(tool).map(Kind::Tool),
    }
}
