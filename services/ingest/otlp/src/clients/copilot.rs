//! GitHub Copilot CLI. Its spans follow the GenAI convention, but hash the names of MCP tools.

use crate::{
    Outcome,
    attributes::Key,
    conventions::{self, CALL},
    fact::{Call, State},
    moods,
    name::Name,
    record::{Facts, Record, Span},
};

const SKILL_TOOL: &str = "skill";

pub fn sent(record: &Record) -> bool {
    record.service == "github-copilot" || record.scope == "github.copilot"
}

pub fn read_span(span: &Span, facts: &mut Facts) {
    let attributes = &span.record.attributes;
    if attributes.text(Key::Operation) == Some("execute_tool") {
        read_call(span, facts);
    } else if attributes.text(Key::McpMethod).is_none() {
        conventions::read_span(span, facts);
    }
}

fn read_call(span: &Span, facts: &mut Facts) {
    let record = &span.record;
    let attributes = &record.attributes;
    let tool = attributes.text(Key::GenAiToolName).unwrap_or_default();
    let in_name = || Some(tool.split_once('/')?.0);
    let server = attributes.text(Key::CopilotServerHash).or_else(in_name);
    if moods::is_private(server, tool) || moods::is_own_server(tool) {
        return;
    }
    let name = match server {
        Some(hash) if is_sha256(hash) => Name::server(&hash.to_ascii_lowercase()),
        Some(server) => Name::server(server),
        None => Name::builtin(tool),
    };
    let Some(name) = name else {
        return;
    };

    let exit_code = attributes.number(Key::ExitCode).unwrap_or(0.0);
    let outcome = if span.failed() || exit_code != 0.0 {
        Outcome::Failure
    } else {
        Outcome::Success
    };
    facts.add(span.id(CALL), record, Call::ended(name, outcome));
    conventions::add_session(record, facts);

    if tool == SKILL_TOOL && outcome == Outcome::Success {
        let name = attributes.text(Key::GenAiSkillName).and_then(Name::skill);
        facts.add(span.id("skill"), record, State::Skill(name));
    }
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
