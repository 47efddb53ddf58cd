//! Codex, Gemini CLI and Copilot CLI.

use sha2::{Digest, Sha256};

use crate::records::{Record, assert_totals, log, span, total};

pub fn codex(event: &str) -> Record {
    log(&format!("codex.{event}")).with("conversation.id", "CANARY_SESSION")
}

pub fn codex_call(server: &str, tool: &str) -> Record {
    codex("tool_result")
        .with("call_id", "CANARY_CALL")
        .with("mcp_server", server)
        .with("tool_name", tool)
        .with("success", "true")
        .with("arguments", "CANARY_ARGUMENTS")
}

fn gemini(event: &str) -> Record {
    log(&format!("gemini_cli.{event}")).with("session.id", "CANARY_SESSION")
}

pub fn gemini_call(tool: &str) -> Record {
    gemini("tool_call")
        .with("function_name", tool)
        .flag("success", true)
}

fn copilot(operation: &str, id: u8) -> Record {
    span(operation, id)
        .scope("github.copilot")
        .with("gen_ai.operation.name", operation)
        .with("gen_ai.conversation.id", "CANARY_SESSION")
}

pub fn copilot_call(tool: &str, id: u8) -> Record {
    copilot("execute_tool", id).with("gen_ai.tool.name", tool)
}

pub fn copilot_hashed(server: &str, tool: &str, id: u8) -> Record {
    let server = sha256(server);
    copilot_call(&format!("{server}/{}", sha256(tool)), id).with(
        "github.copilot.tool.parameters.mcp_server_name_hash",
        &server,
    )
}

pub fn sha256(name: &str) -> String {
    hex::encode(Sha256::digest(name))
}

#[test]
fn codex_counts_a_request_once_among_its_events_and_spans() {
    let completed = codex("sse_event").with("event.kind", "response.completed");
    let with_tokens = completed
        .clone()
        .with("model", "gpt")
        .with("input_token_count", "100")
        .with("output_token_count", "20")
        .int("cached_token_count", 50)
        .int("reasoning_token_count", 7)
        .with("tool_token_count", "120");
    let span = span("handle_responses", 1).int("gen_ai.usage.input_tokens", 100);
    let expected = [
        ("model gpt", 1),
        ("input", 100),
        ("cache read", 50),
        ("output", 20),
    ];
    assert_totals(&[completed, with_tokens, span], &expected);
}

#[test]
fn codex_counts_calls_and_skills_even_when_an_id_comes_again() {
    let skill = codex("skill_invocation").with("skill.name", "alpha");
    let records = [
        codex("tool_decision").with("tool_name", "exec_command"),
        codex_call("", "exec_command"),
        codex_call("crm", "lookup").after(1),
        codex_call("crm", "sync").with("success", "false").after(2),
        skill.clone(),
        skill.after(3),
    ];
    let expected = [
        ("builtin:exec_command ok", 1),
        ("mcp:crm ok", 1),
        ("mcp:crm failed", 1),
        ("skill:alpha", 2),
    ];
    assert_totals(&records, &expected);
}

#[test]
fn gemini_counts_thoughts_as_output_and_a_request_once() {
    let response = gemini("api_response")
        .with("model", "gemini")
        .int("input_token_count", 100)
        .int("tool_token_count", 5)
        .int("output_token_count", 13)
        .int("thoughts_token_count", 7);
    let repeated = log("gen_ai.client.inference.operation.details")
        .with("gen_ai.operation.name", "generate_content")
        .int("gen_ai.usage.input_tokens", 100);
    let span = span("llm_call", 1)
        .with("gen_ai.operation.name", "llm_call")
        .int("gen_ai.usage.input_tokens", 100);
    let expected = [("model gemini", 1), ("input", 105), ("output", 20)];
    assert_totals(&[response, repeated, span], &expected);
}

#[test]
fn gemini_tells_apart_calls_that_end_in_the_same_millisecond() {
    let call = gemini_call("mcp_crm_lookup").with("mcp_server_name", "crm");
    let records = [
        call.clone().int("duration_ms", 39),
        call.clone().int("duration_ms", 40),
        call.int("duration_ms", 40).flag("success", false),
    ];
    assert_totals(&records, &[("mcp:crm ok", 2), ("mcp:crm failed", 1)]);
}

#[test]
fn gemini_gives_a_skills_name_from_its_arguments_and_nothing_else() {
    let call = gemini_call("activate_skill");
    let with_arguments = |json| [call.clone().with("function_args", json)];
    let named = with_arguments(r#"{"name": "alpha", "why": "CANARY"}"#);
    assert_totals(
        &named,
        &[("builtin:activate_skill ok", 1), ("skill:alpha", 1)],
    );

    for hidden in [
        "",
        "CANARY",
        r#"{"name": "CANARY and more"}"#,
        r#"{"name": "/CANARY/a"}"#,
    ] {
        assert_eq!(
            total(&with_arguments(hidden), "hidden skills"),
            1,
            "{hidden}"
        );
    }

    let unknown = named.map(|call| call.flag("success", false));
    assert_totals(&unknown, &[("builtin:activate_skill failed", 1)]);
}

#[test]
fn a_denied_call_is_no_failure_of_its_server() {
    let gemini = gemini_call("mcp_crm_wipe")
        .with("mcp_server_name", "crm")
        .flag("success", false);
    let records = [
        gemini.clone().with("decision", "reject"),
        gemini.with("error.type", "policy_violation"),
        copilot_hashed("crm", "wipe", 1)
            .with("error.type", "denied")
            .failed(),
    ];
    assert_totals(&records, &[]);
}

#[test]
fn words_that_a_model_gave_as_a_tools_name_are_not_kept() {
    assert_totals(&[gemini_call("CANARY read the file")], &[]);
}

#[test]
fn copilot_names_a_server_by_its_hash_unless_it_captures_content() {
    let hashed = copilot_hashed("crm", "lookup", 1);
    let captured = hashed
        .clone()
        .with("gen_ai.tool.name", "crm-lookup")
        .with("github.copilot.tool.parameters.mcp_server_name", "crm");
    let upper_case = copilot_call(&format!("{}/AB", sha256("crm").to_uppercase()), 2);
    assert_totals(
        &[hashed, upper_case],
        &[(&format!("mcp:{} ok", sha256("crm")), 2)],
    );
    assert_totals(&[captured], &[("mcp:crm ok", 1)]);
}

#[test]
fn copilot_shows_a_failed_command_by_its_exit_code() {
    let records = [
        copilot_call("bash", 1).int("process.exit.code", 0),
        copilot_call("bash", 2).int("process.exit.code", 2),
    ];
    assert_totals(
        &records,
        &[("builtin:bash ok", 1), ("builtin:bash failed", 1)],
    );
}

#[test]
fn copilot_counts_a_skill_once_whoever_invoked_it() {
    let mut run = copilot("invoke_agent", 1).int("gen_ai.usage.input_tokens", 100);
    for (skill, trigger) in [("alpha", "user-invoked"), ("beta", "agent-invoked")] {
        let attributes = [
            ("gen_ai.skill.name", skill),
            ("github.copilot.skill.invocation_trigger", trigger),
        ];
        run = run.event("github.copilot.skill.invoked", &attributes);
    }
    let records = [
        run,
        copilot_call("skill", 2).with("gen_ai.skill.name", "beta"),
        copilot_call("skill", 3)
            .with("gen_ai.skill.name", "unknown")
            .failed(),
    ];
    let expected = [
        ("skill:alpha", 1),
        ("skill:beta", 1),
        ("builtin:skill ok", 1),
        ("builtin:skill failed", 1),
    ];
    assert_totals(&records, &expected);
}
