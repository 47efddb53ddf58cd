//! Makes up sessions of a coding agent, with records as large as those that Claude Code sends.

use serde_json::{Value, json};

use super::{Export, Record, Totals};
use crate::json::with_fields;

/// Stands wherever a session has its own id. It is as long as a trace's id.
pub(super) const PLACEHOLDER: &str = "<the-session-id>";

/// A session is made of turns, each of this many log records or spans.
pub const RECORDS_IN_A_TURN: usize = 8;

const MODELS: [&str; 2] = ["claude-sonnet-4-6", "claude-haiku-4-5"];
const BUILT_IN_TOOLS: [&str; 5] = ["Bash", "Read", "Edit", "Grep", "Write"];
const SERVERS: [&str; 3] = ["crm", "tickets", "wiki"];

/// One call of a tool in this many fails.
const FAILURE_INTERVAL: u64 = 7;

const CACHED_TOKENS: u64 = 20_000;

/// A session so far, and what it should add to its agent's totals.
#[derive(Default)]
pub(super) struct Session {
    records: Vec<Record>,
    totals: Totals,
}

impl Session {
    /// Each turn has four requests, three calls and a record that does not count.
    pub fn of_logs(turns: usize) -> (Export, Totals) {
        let mut session = Session::default();
        for _ in 0..turns {
            for _ in 0..3 {
                session.log_request();
                session.log_call();
            }
            session.log_request();
            session.log("assistant_response", json!({"response": "<REDACTED>"}));
        }
        (Export::logs(session.records), session.totals)
    }

    /// Each turn has three requests, two calls of two spans each, and a span that does not count.
    pub fn of_spans(turns: usize) -> (Export, Totals) {
        let mut session = Session::default();
        for _ in 0..turns {
            for _ in 0..2 {
                session.trace_request();
                session.trace_call();
            }
            session.trace_request();
            session.span("interaction", json!({"user_prompt": "<REDACTED>"}));
        }
        let export = Export::spans(session.records).with_resource("service.name", "claude-code");
        (export, session.totals)
    }

    fn log_request(&mut self) {
        let request = self.next_request();
        self.log("api_request", request);
    }

    fn trace_request(&mut self) {
        let request = self.next_request();
        let by_convention = json!({
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": request["model"],
            "gen_ai.usage.input_tokens": request["input_tokens"].as_u64().unwrap() + CACHED_TOKENS,
            "gen_ai.usage.cache_read.input_tokens": CACHED_TOKENS,
            "gen_ai.usage.output_tokens": request["output_tokens"],
            "success": true,
        });
        self.span("llm_request", with_fields(request, by_convention));
    }

    fn log_call(&mut self) {
        let (number, is_success) = self.next_call();
        let result = json!({
            "tool_name": pick(&BUILT_IN_TOOLS, number),
            "tool_use_id": format!("toolu_{PLACEHOLDER}{number}"),
            "success": is_success.to_string(),
            "duration_ms": "79",
            "tool_input_size_bytes": "49",
            "tool_result_size_bytes": "1810",
            "decision_type": "accept",
            "decision_source": "config",
        });
        self.log("tool_result", result);
    }

    fn trace_call(&mut self) {
        let (number, is_success) = self.next_call();
        let server = pick(&SERVERS, number);
        let id = format!("toolu_{PLACEHOLDER}{number}");
        let shared = json!({
            "tool_name": format!("mcp__{server}__lookup"),
            "tool_name_safe": "mcp_other",
            "tool_use_id": id,
            "gen_ai.tool.call.id": id,
            "duration_ms": 15,
        });

        let execution = json!({"success": is_success});
        self.span("tool.execution", with_fields(shared.clone(), execution));

        let call = json!({
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "lookup",
            "gen_ai.tool.type": "function",
            "anthropic.mcp.server.name": server,
        });
        self.span("tool", with_fields(shared, call));
    }

    /// Counts a request, and returns the attributes that its log record and its span share.
    fn next_request(&mut self) -> Value {
        let number = self.totals.requests;
        let uncached_tokens = 1000 + number;
        let output_tokens = 20 + number;

        self.totals.requests += 1;
        self.totals.input_tokens += uncached_tokens + CACHED_TOKENS;
        self.totals.output_tokens += output_tokens;

        json!({
            "model": pick(&MODELS, number),
            "canonical_model": pick(&MODELS, number),
            "request_id": format!("req_{PLACEHOLDER}{number}"),
            "input_tokens": uncached_tokens,
            "output_tokens": output_tokens,
            "cache_read_tokens": CACHED_TOKENS,
            "cache_creation_tokens": 0,
            "cost_usd": 0.009_456,
            "duration_ms": 2140,
            "ttft_ms": 613,
            "speed": "normal",
            "effort": "high",
            "query_source": "repl_main_thread",
            "cache_outcome": "warm",
        })
    }

    /// Counts a call, and returns its number and whether it succeeds.
    fn next_call(&mut self) -> (u64, bool) {
        let number = self.totals.calls;
        let is_success = !number.is_multiple_of(FAILURE_INTERVAL);

        self.totals.calls += 1;
        self.totals.failures += u64::from(!is_success);
        (number, is_success)
    }

    fn log(&mut self, event: &str, attributes: Value) {
        let record = Record::claude_event(event, attributes);
        let of_logs = json!({
            "event.sequence": self.records.len(),
            "event.timestamp": record.time.to_rfc3339(),
            "prompt.id": "a80415b5-c9b4-45b0-94ad-eca31460fb74",
        });
        self.add(record.with(of_logs));
    }

    fn span(&mut self, kind: &str, attributes: Value) {
        let of_spans = json!({
            "span.type": kind,
            "gen_ai.provider.name": "anthropic",
            "gen_ai.conversation.id": PLACEHOLDER,
        });
        let record = Record {
            trace_id: PLACEHOLDER.as_bytes().try_into().unwrap(),
            ..Record::new(&format!("claude_code.{kind}"), attributes)
        };
        self.add(record.with(of_spans));
    }

    fn add(&mut self, record: Record) {
        self.records.push(record.with(json!({
            "session.id": PLACEHOLDER,
            "user.id": "5e".repeat(32),
            "organization.id": "0d9f3a52-7c1e-4b8a-9f60-2a4e6c8b1d37",
            "anthropic.provider": "firstParty",
            "terminal.type": "tmux",
        })));
    }
}

fn pick(names: &[&'static str], number: u64) -> &'static str {
    names[number as usize % names.len()]
}
