//! Claude Code, with logs, spans or both, and with or without the details of tools.

use chrono::TimeDelta;

use crate::records::{Record, assert_totals, log, now, span, total};

pub fn event(name: &str, sequence: i64) -> Record {
    log(name)
        .scope("com.anthropic.claude_code.events")
        .with("session.id", "CANARY_SESSION")
        .with("prompt.id", "CANARY_PROMPT")
        .int("event.sequence", sequence)
        .after(sequence)
}

fn claude_span(kind: &str, id: u8) -> Record {
    span(&format!("claude_code.{kind}"), id).with("session.id", "CANARY_SESSION")
}

fn of_call(record: Record, tool: &str, call: u8) -> Record {
    let id = format!("CANARY_CALL_{call}");
    record.with("tool_name", tool).with("tool_use_id", &id)
}

pub fn result(tool: &str, call: u8, success: bool) -> Record {
    of_call(event("tool_result", call.into()), tool, call).with("success", &success.to_string())
}

pub fn detailed(server: &str, tool: &str, call: u8) -> Record {
    let parameters = serde_json::json!({"mcp_server_name": server, "mcp_tool_name": tool});
    result("mcp_tool", call, true).with("tool_parameters", &parameters.to_string())
}

pub fn decision(tool: &str, call: u8) -> Record {
    of_call(event("tool_decision", call.into()), tool, call)
}

/// The outer span of a call, that of its permission, and that of its execution.
pub fn spans(tool: &str, call: u8, success: bool) -> [Record; 3] {
    [
        claude_span("tool", call).with("gen_ai.operation.name", "execute_tool"),
        claude_span("tool.blocked_on_user", call + 80),
        claude_span("tool.execution", call + 160).flag("success", success),
    ]
    .map(|record| of_call(record, tool, call))
}

fn used_tokens(record: Record, number: i64) -> Record {
    record
        .with("request_id", &format!("CANARY_REQUEST_{number}"))
        .with("model", "sonnet")
        .int("input_tokens", 100)
        .int("cache_read_tokens", 20)
        .int("cache_creation_tokens", 3)
        .int("output_tokens", 7)
        .double("cost_usd", 0.003_918_000_000_000_000_5)
}

pub fn request(sequence: i64) -> Record {
    used_tokens(event("api_request", sequence), sequence)
}

pub fn request_span(number: u8) -> Record {
    used_tokens(claude_span("llm_request", number), number.into())
        .with("gen_ai.operation.name", "chat")
        .int("gen_ai.usage.input_tokens", 123)
}

pub fn activation(sequence: i64) -> Record {
    event("skill_activated", sequence).with("skill.name", "custom_skill")
}

/// A request while a skill is active.
pub fn naming(sequence: i64, skill: &str) -> Record {
    request(sequence).with("skill.name", skill)
}

#[track_caller]
fn assert_skills(records: &[Record], alpha: i64, beta: i64, hidden: i64) {
    let counted = ["skill:alpha", "skill:beta", "hidden skills"].map(|it| total(records, it));
    assert_eq!(counted, [alpha, beta, hidden]);
}

#[test]
fn a_request_counts_once_from_its_log_its_span_or_both() {
    let expected = [
        ("model sonnet", 1),
        ("input", 123),
        ("cache read", 20),
        ("cache write", 3),
        ("output", 7),
        ("priced", 1),
        ("nanos", 3_918_000),
    ];
    assert_totals(&[request(1)], &expected);
    assert_totals(&[request_span(1)], &expected);
    assert_totals(&[request(1), request_span(1)], &expected);
}

#[test]
fn requests_through_a_proxy_that_gives_no_id_count_once_each() {
    let records = [request(1), request(2), request_span(1), request_span(2)];
    let records = records.map(|record| record.without("request_id"));
    assert_eq!(total(&records, "model sonnet"), 2);
}

#[test]
fn a_request_that_failed_is_not_counted() {
    let error = event("api_error", 1).with("error", "CANARY_ERROR");
    assert_totals(&[error, request_span(1).flag("success", false)], &[]);
}

#[test]
fn a_call_counts_once_from_its_log_its_spans_or_both() {
    let logs = [result("Bash", 1, false)];
    let spans = spans("Bash", 1, false);
    let expected = [("builtin:Bash failed", 1)];
    assert_totals(&logs, &expected);
    assert_totals(&spans, &expected);
    assert_totals(&[&logs[..], &spans].concat(), &expected);
}

#[test]
fn the_same_ids_in_another_session_are_other_calls_and_requests() {
    let first = [result("Bash", 1, true), request(2)];
    let second = first
        .clone()
        .map(|record| record.with("session.id", "other"));
    let records = [first, second].concat();
    for what in ["builtin:Bash ok", "model sonnet", "sessions"] {
        assert_eq!(total(&records, what), 2, "{what}");
    }
}

#[test]
fn a_denied_call_is_not_counted() {
    for tool in ["mcp__crm__wipe", "Skill"] {
        let [outer, permission, _] = spans(tool, 1, true);
        assert_totals(&[outer, permission.with("decision", "reject")], &[]);
    }
    assert_totals(&[decision("mcp_tool", 1).with("decision", "reject")], &[]);
}

#[test]
fn logs_alone_hide_servers_once_for_each_day_of_a_session() {
    let yesterday = now() - TimeDelta::days(1);
    let records = [
        result("mcp_tool", 1, true),
        result("mcp_tool", 2, false),
        result("mcp_tool", 3, true).at(yesterday),
    ];
    assert_totals(&records, &[("hidden servers", 2)]);
}

#[test]
fn spans_or_details_name_the_server() {
    let expected = [("mcp:crm ok", 1)];
    let spans = spans("mcp__crm__lookup", 1, true);
    assert_totals(&[detailed("crm", "lookup", 1)], &expected);
    for log in [result("mcp_tool", 1, true), detailed("crm", "lookup", 1)] {
        assert_totals(&[&[log][..], &spans].concat(), &expected);
    }
}

#[test]
fn the_stated_name_of_a_server_holds_over_the_one_in_the_tools_name() {
    let [outer, _, execution] = spans("mcp__crm__eu__lookup", 1, true);
    let outer = outer.with("anthropic.mcp.server.name", "crm__eu");
    assert_totals(&[outer, execution], &[("mcp:crm__eu ok", 1)]);
}

#[test]
fn prose_in_place_of_a_servers_name_is_not_kept() {
    let record = detailed("CANARY some words", "lookup", 1);
    assert_totals(&[record], &[("hidden servers", 1)]);
}

#[test]
fn a_skill_is_hidden_until_a_later_request_of_its_prompt_names_it() {
    let other_prompt = naming(3, "alpha").with("prompt.id", "other");
    assert_skills(&[naming(1, "alpha"), activation(2), other_prompt], 0, 0, 1);
    assert_skills(
        &[activation(2), naming(3, "alpha"), naming(4, "alpha")],
        1,
        0,
        0,
    );
}

#[test]
fn each_activation_in_a_prompt_is_a_use() {
    let skills = ["alpha", "beta", "beta", "alpha", "beta", "alpha", "alpha"];
    let uses = (0..).zip(skills);
    let uses = uses.flat_map(|(turn, skill)| [activation(2 * turn), naming(2 * turn + 1, skill)]);
    assert_skills(&uses.collect::<Vec<_>>(), 4, 3, 0);
}

#[test]
fn of_two_skills_in_one_turn_the_first_stays_hidden() {
    let asked = decision("Skill", 3).with("request_id", "CANARY_REQUEST_5");
    let logged_late = naming(5, "alpha");
    let records = [
        activation(1),
        asked,
        activation(4),
        logged_late,
        activation(6),
        naming(7, "beta"),
    ];
    assert_skills(&records, 1, 1, 1);
}

#[test]
fn a_subagents_skill_is_not_taken_for_the_one_that_it_inherited() {
    let records = [
        activation(1),
        naming(2, "alpha"),
        activation(3).with("agent_id", "a1"),
        naming(4, "alpha").with("agent_id", "a1"),
    ];
    assert_skills(&records, 1, 0, 1);
}

#[test]
fn a_subagent_that_still_runs_does_not_name_the_next_skill() {
    let records = [
        activation(1),
        naming(2, "alpha"),
        activation(3),
        naming(4, "alpha").with("agent_id", "a1"),
        naming(5, "beta"),
    ];
    assert_skills(&records, 1, 1, 0);
}

#[test]
fn a_plugins_skill_stays_hidden() {
    assert_skills(&[activation(1), naming(2, "third-party")], 0, 0, 1);
}

#[test]
fn spans_show_a_skill_only_when_no_logs_do() {
    let hidden = spans("Skill", 1, true);
    assert_totals(&hidden, &[("builtin:Skill ok", 1), ("hidden skills", 1)]);

    let [outer, _, execution] = hidden;
    let mut records = vec![outer.with("skill_name", "alpha"), execution];
    assert_skills(&records, 1, 0, 0);
    records.push(activation(2).with("skill.name", "alpha"));
    assert_skills(&records, 1, 0, 0);
}
