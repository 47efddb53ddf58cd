//! Gemini CLI. Its own log events say all that its spans and its `gen_ai` events do.

use serde::Deserialize;

use crate::{
    Outcome,
    attributes::Key,
    fact::{Call, Id, Requests, State},
    moods,
    name::{self, Name},
    record::{Facts, Record},
    usage::{self, Usage, UsageKeys},
};

const SKILL_TOOL: &str = "activate_skill";

const USAGE: UsageKeys = UsageKeys {
    model: &[Key::Model],
    input: &[Key::InputCount],
    cache_read: &[Key::GeminiCacheRead],
    cache_write: &[],
    output: &[Key::OutputCount],
    dollars: &[],
};

pub fn read_log(event: &str, record: &Record, facts: &mut Facts) {
    let attributes = &record.attributes;
    match event {
        "tool_call" => return read_call(record, facts),
        "api_response" => {
            // Both of these are billed, and neither is in the main counts.
            let mut usage = Usage::read(attributes, &USAGE);
            usage.input += usage::tokens(attributes, &[Key::GeminiToolInput]);
            usage.output += usage::tokens(attributes, &[Key::GeminiThoughts]);

            let id = record.own_id("gemini request", session(record));
            facts.add(id.tokens(&usage), record, Requests::one(usage));
        }
        "config" | "user_prompt" | "api_request" | "api_error" => {}
        // Any other event may be part of a call about a mood.
        _ => return,
    }
    facts.session(record, session(record));
}

fn read_call(record: &Record, facts: &mut Facts) {
    let attributes = &record.attributes;
    let tool = attributes.text(Key::FunctionName).unwrap_or_default();
    let server = attributes.text(Key::GeminiServer);
    if moods::is_private(server, tool) || was_denied(record) {
        return;
    }
    let name = match server {
        Some(server) => Name::server(server),
        None if moods::is_own_server(tool) => None,
        None if attributes.text(Key::ToolType) == Some("mcp") => Name::tool(tool),
        None => Name::builtin(tool),
    };
    let Some(name) = name else {
        return;
    };
    let outcome = record.stated_outcome();
    let id = call_id("gemini call", tool, record);
    facts.add(id, record, Call::ended(name, outcome));
    facts.session(record, session(record));

    if tool == SKILL_TOOL && server.is_none() && outcome != Outcome::Failure {
        let id = call_id("gemini skill", tool, record);
        facts.add(id, record, State::Skill(skill(record)));
    }
}

fn was_denied(record: &Record) -> bool {
    record.attributes.text(Key::Decision) == Some("reject")
        || record.attributes.text(Key::ErrorType) == Some("policy_violation")
}

/// A call has no id, so all that may differ between two calls stands in for one.
fn call_id(kind: &str, tool: &str, record: &Record) -> Id {
    record
        .own_id(kind, session(record))
        .part(tool)
        .number(record.stated_outcome() as u64)
        .measure(record.attributes.number(Key::ContentLength))
}

/// The part of `function_args` that is read.
#[derive(Deserialize)]
struct SkillArguments {
    name: String,
}

fn skill(record: &Record) -> Option<Name> {
    let json = record.attributes.text(Key::FunctionArgs)?;
    let arguments: SkillArguments = serde_json::from_str(json).ok()?;
    Name::skill(&arguments.name).filter(|_| name::looks_like_a_name(&arguments.name))
}

fn session<'a>(record: &Record<'a>) -> &'a str {
    record.attributes.text(Key::SessionId).unwrap_or_default()
}
