//! GitHub Copilot CLI. Its spans follow the GenAI convention, but hash the names of MCP tools
//! unless they capture content.

use crate::{
    Outcome,
    attributes::{Attributes, Key},
    conventions::{self, CALL},
    fact::{Call, State},
    moods,
    name::Name,
    record::{Facts, Record, Span},
};

const SKILL_TOOL: &str = "skill";

const SKILL_EVENT: &str = "github.copilot.skill.invoked";

pub fn sent(record: &Record) -> bool {
    record.service == "github-copilot" || record.scope == "github.copilot"
}

pub fn read_span(span: &Span, facts: &mut Facts) {
    let attributes = &span.record.attributes;
    if attributes.text(Key::Operation) == Some("execute_tool") {
        read_call(span, facts);
    } else if attributes.text(Key::McpMethod).is_none() {
        conventions::read_span(span, facts);
        read_skill_events(span, facts);
    }
}

/// A skill that the user or a custom agent's settings loaded shows only as an event of the run.
fn read_skill_events(span: &Span, facts: &mut Facts) {
    let events = span.events.iter().filter(|event| event.name == SKILL_EVENT);
    for (index, event) in (0..).zip(events) {
        let attributes = Attributes::new(&event.attributes);
        if let Some("user-invoked" | "context-load") = attributes.text(Key::CopilotSkillTrigger) {
            let name = attributes.text(Key::GenAiSkillName).and_then(Name::skill);
            let id = span.id("skill event").number(index);
            facts.add(id, &span.record, State::Skill(name));
        }
    }
}

fn read_call(span: &Span, facts: &mut Facts) {
    let record = &span.record;
    let attributes = &record.attributes;
    let tool = attributes.text(Key::GenAiToolName).unwrap_or_default();
    let in_name = || Some(tool.split_once('/')?.0);
    let stated = attributes.first_text(&[Key::CopilotServer, Key::CopilotServerHash]);
    let server = stated.or_else(in_name);
    if moods::is_private(server, tool) || moods::is_own_server(tool) {
        return;
    }
    if attributes.text(Key::ErrorType) == Some("denied") {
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
