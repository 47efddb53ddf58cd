//! Claude Code. Its logs and its spans report the same calls and requests, under the same ids.

mod tool;

use self::tool::{Tool, tool};
use crate::{
    Outcome,
    attributes::Key,
    fact::{Call, ClaudeDay, Id, Named, PromptSkills, Requests, State},
    name::Name,
    record::{Facts, Record, Span},
    usage::{Usage, UsageKeys},
};

/// How the names of its spans and the bodies of its log records begin.
pub const PREFIX: &str = "claude_code.";

/// What stands in for a skill's name.
const HIDDEN_SKILLS: [&str; 2] = ["custom_skill", "third-party"];

const SKILL_TOOL: &str = "Skill";

const NANOS_PER_DAY: u64 = 86_400_000_000_000;

const USAGE: UsageKeys = UsageKeys {
    model: &[Key::Model, Key::RequestModel],
    input: &[Key::ClaudeInput],
    cache_read: &[Key::ClaudeCacheRead],
    cache_write: &[Key::ClaudeCacheWrite],
    output: &[Key::ClaudeOutput],
    dollars: &[Key::ClaudeCost],
};

/// The name of a log record's event without its prefix, if Claude Code sent the record.
pub fn event_name<'a>(event: &'a str, body: &'a str, record: &Record) -> Option<&'a str> {
    let sent = record.scope.starts_with("com.anthropic.claude_code")
        || record.service.starts_with("claude-code");
    let prefixed = event.strip_prefix(PREFIX).or(body.strip_prefix(PREFIX));
    prefixed.or(sent.then_some(event))
}

pub fn read_log(event: &str, record: &Record, facts: &mut Facts) {
    match event {
        "tool_result" => match tool(record) {
            Tool::Named(name) => add_call(record, name, Some(record.stated_outcome()), facts),
            Tool::HiddenServer => {
                return facts.add(day_id(record), record, ClaudeDay::hidden_server());
            }
            Tool::Dropped => return,
        },
        "api_request" => {
            add_request(record, "logs", record.own_id("log", ""), facts);
            if let Some(name) = skill(record, Key::SkillName) {
                let request = PromptSkills::request(place(record), request_id(record), name);
                facts.add(prompt_id(record), record, request);
            }
        }
        "skill_activated" => add_activation(record, facts),
        "tool_decision" if is_skill_tool(record) => {
            if let Some(request) = request_id(record) {
                let asked = PromptSkills::asked_by(place(record), request);
                facts.add(prompt_id(record), record, asked);
            }
        }
        // Any other event of a call may be about a mood.
        _ if record.attributes.text(Key::ToolName).is_some() => return,
        _ => {}
    }
    facts.session(record, session(record));
    facts.add(day_id(record), record, ClaudeDay::log());
}

pub fn read_span(kind: &str, span: &Span, facts: &mut Facts) {
    let record = &span.record;
    match kind {
        "tool" | "tool.execution" => {
            let Tool::Named(name) = tool(record) else {
                return;
            };
            // A call that was denied has the outer span alone.
            let outcome = (kind == "tool.execution").then(|| execution_outcome(span));
            add_call(record, name, outcome, facts);
            if is_skill_tool(record) {
                let name = skill(record, Key::ClaudeSpanSkillName);
                let loaded = outcome == Some(Outcome::Success);
                let used = ClaudeDay::skill_span(call_id(record), name, loaded);
                facts.add(day_id(record), record, used);
            }
        }
        "llm_request" if execution_outcome(span) == Outcome::Success => {
            add_request(record, "spans", span.id("span"), facts);
        }
        "llm_request" | "interaction" => {}
        _ => return,
    }
    facts.session(record, session(record));
    facts.add(day_id(record), record, ClaudeDay::span());
}

fn execution_outcome(span: &Span) -> Outcome {
    match span.record.stated_outcome() {
        Outcome::Unknown if span.failed() => Outcome::Failure,
        Outcome::Unknown => Outcome::Success,
        stated => stated,
    }
}

fn add_call(record: &Record, name: Named, outcome: Option<Outcome>, facts: &mut Facts) {
    let name = Some(name);
    facts.add(call_id(record), record, State::Call(Call { name, outcome }));
}

fn add_request(record: &Record, source: &str, own_id: Id, facts: &mut Facts) {
    let mut usage = Usage::read(&record.attributes, &USAGE);
    usage.input += usage.cached();

    // A proxy may pass on no id, and then a log record and a span share only their tokens.
    let alike = || {
        Id::new("claude tokens")
            .part(session(record))
            .tokens(&usage)
    };
    let id = request_id(record).unwrap_or_else(alike);
    facts.add(id, record, Requests::reported(usage, source, own_id));
}

fn add_activation(record: &Record, facts: &mut Facts) {
    let name = skill(record, Key::SkillName);
    if record.attributes.text(Key::SubagentId).is_some() {
        // A subagent's requests go on naming the skill under which it was started.
        let id = record.own_id("claude skill", session(record));
        facts.add(id, record, State::Skill(name));
    } else {
        let activation = PromptSkills::activation(place(record), name);
        facts.add(prompt_id(record), record, activation);
    }
}

fn is_skill_tool(record: &Record) -> bool {
    record.attributes.text(Key::ToolName) == Some(SKILL_TOOL)
}

fn skill(record: &Record, key: Key) -> Option<Name> {
    let name = record.attributes.text(key)?;
    if HIDDEN_SKILLS.contains(&name) {
        return None;
    }
    Name::skill(name)
}

fn session<'a>(record: &Record<'a>) -> &'a str {
    let keys = [Key::SessionId, Key::ConversationId];
    record.attributes.first_text(&keys).unwrap_or_default()
}

/// A number that puts the log records of one prompt in order.
fn place(record: &Record) -> u64 {
    let sequence = record.attributes.number(Key::EventSequence);
    sequence.map_or(record.time, |sequence| sequence as u64)
}

fn call_id(record: &Record) -> Id {
    let keys = [Key::ToolUseId, Key::ToolCallId];
    match record.attributes.first_text(&keys) {
        Some(call) => Id::new("claude call").part(session(record)).part(call),
        None => {
            let tool = record.attributes.text(Key::ToolName).unwrap_or_default();
            record.own_id("claude result", session(record)).part(tool)
        }
    }
}

fn request_id(record: &Record) -> Option<Id> {
    let request = record.attributes.text(Key::RequestId)?;
    Some(
        Id::new("claude request")
            .part(session(record))
            .part(request),
    )
}

fn prompt_id(record: &Record) -> Id {
    let prompt = record.attributes.text(Key::PromptId).unwrap_or_default();
    Id::new("claude prompt").part(session(record)).part(prompt)
}

fn day_id(record: &Record) -> Id {
    let day = record.time / NANOS_PER_DAY;
    Id::new("claude day").part(session(record)).number(day)
}
