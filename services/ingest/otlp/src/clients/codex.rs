//! Codex. Its logs report each call, skill and request once.

use crate::{
    attributes::Key,
    fact::{Call, Requests, State},
    moods,
    name::{self, Name},
    record::{Facts, Record},
    usage::{Usage, UsageKeys},
};

const USAGE: UsageKeys = UsageKeys {
    model: &[Key::Model],
    input: &[Key::InputCount],
    cache_read: &[Key::CodexCacheRead],
    cache_write: &[Key::CodexCacheWrite],
    output: &[Key::OutputCount],
    dollars: &[],
};

pub fn read_log(event: &str, record: &Record, facts: &mut Facts) {
    let attributes = &record.attributes;
    let session = attributes
        .text(Key::CodexConversationId)
        .unwrap_or_default();
    match event {
        "tool_result" => {
            let Some(name) = tool(record) else {
                return;
            };
            let call = attributes.text(Key::CallId).unwrap_or_default();
            let id = record.own_id("codex call", session).part(call);
            facts.add(id, record, Call::ended(name, record.stated_outcome()));
        }
        "skill_invocation" => {
            let name = attributes.text(Key::SkillName).unwrap_or_default();
            let id = record.own_id("codex skill", session).part(name);
            facts.add(id, record, State::Skill(Name::skill(name)));
        }
        "sse_event" | "websocket_event" if has_usage(record) => {
            let usage = Usage::read(attributes, &USAGE);
            let id = record.own_id("codex request", session).tokens(&usage);
            facts.add(id, record, Requests::one(usage));
        }
        // Any other event of a call may be about a mood.
        _ if attributes
            .first_text(&[Key::CallId, Key::ToolName])
            .is_some() =>
        {
            return;
        }
        _ => {}
    }
    facts.session(record, session);
}

/// Two events say that a response is complete, and one of them has its tokens.
fn has_usage(record: &Record) -> bool {
    record.attributes.text(Key::EventKind) == Some("response.completed")
        && record.attributes.value(Key::InputCount).is_some()
}

fn tool(record: &Record) -> Option<Name> {
    let attributes = &record.attributes;
    let tool = attributes.text(Key::ToolName)?;
    let in_namespace = || attributes.text(Key::ToolNamespace)?.strip_prefix("mcp__");
    let in_name = || Some(name::split_mcp(tool)?.0);
    let stated = attributes.text(Key::CodexServer);
    let server = stated.or_else(in_namespace).or_else(in_name);
    if moods::is_private(server, tool) {
        return None;
    }
    match server {
        Some(server) => Name::server(server),
        None => Name::builtin(tool),
    }
}
