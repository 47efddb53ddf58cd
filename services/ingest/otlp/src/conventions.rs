//! The spans of frameworks. Each convention says what a span is, and this module counts it.

mod genai;
mod mcp;
mod openinference;
mod openllmetry;
mod vercel;

use crate::{
    Outcome,
    attributes::Key,
    fact::{Call, Id, Requests, State},
    moods,
    name::{self, Name},
    record::{Facts, Record, Span},
    usage::{Usage, UsageKeys},
};

/// The kind of id that a tool's span has, and that the MCP span inside it refers to.
pub const CALL: &str = "call";

const REQUEST: &str = "request";

const SESSION_KEYS: [Key; 4] = [
    Key::ConversationId,
    Key::SessionId,
    Key::TraceloopSessionId,
    Key::VercelSessionId,
];

/// What a span stands for.
enum Kind<'a> {
    /// A call of the tool with this name.
    Tool(&'a str),
    /// A request to a model.
    Request(&'static UsageKeys),
    /// A run of an agent. Its tokens are the sum of its requests', and are not counted again.
    Agent,
}

pub fn read_span(span: &Span, facts: &mut Facts) {
    if mcp::is_transport(span) {
        return mcp::read_span(span, facts);
    }
    let kind = openinference::kind(span)
        .or_else(|| genai::kind(span))
        .or_else(|| openllmetry::kind(span))
        .or_else(|| vercel::kind(span));
    match kind {
        Some(Kind::Tool(tool)) => read_call(tool, span, facts),
        Some(Kind::Request(keys)) => read_request(keys, span, facts),
        Some(Kind::Agent) => add_session(&span.record, facts),
        None => {}
    }
}

pub fn add_session(record: &Record, facts: &mut Facts) {
    let session = SESSION_KEYS
        .iter()
        .find_map(|key| record.attributes.id(*key));
    facts.session(record, &session.unwrap_or_default());
}

/// A framework names no server, unless as a prefix of the tool's name.
fn is_private(tool: &str) -> bool {
    let server = name::split_mcp(tool).map_or(tool, |(server, _)| server);
    moods::is_private(Some(server), tool)
}

fn read_call(tool: &str, span: &Span, facts: &mut Facts) {
    if is_private(tool) {
        return;
    }
    let name = match name::split_mcp(tool) {
        Some((server, _)) => Name::server(server),
        None => Name::tool(tool),
    };
    let Some(name) = name else {
        return;
    };
    let record = &span.record;
    let outcome = if span.failed() || mcp::result_is_error(record) {
        Outcome::Failure
    } else {
        Outcome::Success
    };
    facts.add(span.id(CALL), record, Call::ended(name, outcome));
    add_session(record, facts);

    let skill = record.attributes.text(Key::GenAiSkillName);
    if skill.is_some() && outcome == Outcome::Success {
        let used = State::Skill(skill.and_then(Name::skill));
        facts.add(span.id("skill"), record, used);
    }
}

fn read_request(keys: &UsageKeys, span: &Span, facts: &mut Facts) {
    let record = &span.record;
    add_session(record, facts);

    let usage = Usage::read(&record.attributes, keys);
    if span.failed() && !usage.has_tokens() {
        return;
    }
    // A framework and the model's own library may each make a span for one response. The two
    // have its id in common, or else one is inside the other and has the same tokens.
    if let Some(outer) = span.id_of_parent(REQUEST) {
        facts.add(outer.tokens(&usage), record, State::Repeated);
    }
    match record.attributes.text(Key::ResponseId) {
        Some(response) => {
            let id = Id::new("response").part(span.trace_id).part(response);
            let id = id.tokens(&usage);
            let reported = Requests::reported(usage, record.scope, span.id("span"));
            facts.add(id, record, reported);
        }
        None => {
            let id = span.id(REQUEST).tokens(&usage);
            facts.add(id, record, Requests::one(usage));
        }
    }
}
