//! The conventions that frameworks follow.

use crate::records::{Record, assert_totals, span, total};

pub fn tool(name: &str, id: u8) -> Record {
    span("tool", id)
        .with("gen_ai.operation.name", "execute_tool")
        .with("gen_ai.tool.name", name)
        .with("gen_ai.tool.call.id", "CANARY_CALL")
}

pub fn mcp(name: &str, id: u8) -> Record {
    span(&format!("MCP send tools/call {name}"), id).with("mcp.method.name", "tools/call")
}

pub fn chat(id: u8) -> Record {
    span("chat", id)
        .with("gen_ai.operation.name", "chat")
        .with("gen_ai.request.model", "gpt")
        .int("gen_ai.usage.input_tokens", 100)
        .int("gen_ai.usage.output_tokens", 20)
}

/// A span with these attributes. Numbers may be strings.
fn span_with(attributes: &[(&str, &str)]) -> Record {
    let add = |span: Record, (key, value): &(&str, &str)| span.with(key, value);
    attributes.iter().fold(span("span", 1), add)
}

#[test]
fn each_convention_names_a_tool() {
    let spellings: [&[(&str, &str)]; 5] = [
        &[
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", "weather"),
        ],
        &[
            ("gen_ai.tool.call.id", "1"),
            ("gen_ai.tool.name", "weather"),
        ],
        &[
            ("openinference.span.kind", "TOOL"),
            ("tool.name", "weather"),
        ],
        &[
            ("traceloop.span.kind", "tool"),
            ("traceloop.entity.name", "weather"),
        ],
        &[
            ("ai.operationId", "ai.toolCall"),
            ("ai.toolCall.name", "weather"),
        ],
    ];
    for attributes in spellings {
        assert_totals(&[span_with(attributes)], &[("tool:weather ok", 1)]);
        assert_totals(
            &[span_with(attributes).failed()],
            &[("tool:weather failed", 1)],
        );
    }
}

#[test]
fn each_convention_gives_a_requests_tokens() {
    let spellings: [&[(&str, &str)]; 4] = [
        &[
            ("gen_ai.operation.name", "generate_content"),
            ("gen_ai.request.model", "an-alias"),
            ("gen_ai.response.model", "gpt"),
            ("gen_ai.usage.input_tokens", "100"),
            ("gen_ai.usage.cache_read.input_tokens", "60"),
            ("gen_ai.usage.output_tokens", "20"),
        ],
        &[
            ("openinference.span.kind", "LLM"),
            ("llm.model_name", "gpt"),
            ("llm.token_count.prompt", "100"),
            ("llm.token_count.prompt_details.cache_read", "60"),
            ("llm.token_count.completion", "20"),
        ],
        // This input leaves out what was cached.
        &[
            ("llm.request.type", "chat"),
            ("gen_ai.request.model", "gpt"),
            ("gen_ai.usage.prompt_tokens", "40"),
            ("gen_ai.usage.cache_read_input_tokens", "60"),
            ("gen_ai.usage.completion_tokens", "20"),
        ],
        &[
            ("ai.operationId", "ai.streamText.doStream"),
            ("ai.model.id", "gpt"),
            ("gen_ai.usage.input_tokens", "100"),
            ("ai.usage.cachedInputTokens", "60"),
            ("gen_ai.usage.output_tokens", "20"),
        ],
    ];
    let expected = [
        ("model gpt", 1),
        ("input", 100),
        ("cache read", 60),
        ("output", 20),
    ];
    for attributes in spellings {
        assert_totals(&[span_with(attributes)], &expected);
    }
}

#[test]
fn an_embedding_counts_once() {
    let outer = span("embeddings", 1).with("gen_ai.operation.name", "embeddings");
    let inner = chat(2)
        .with("gen_ai.operation.name", "embeddings")
        .inside(1);
    let inner = inner.without("gen_ai.usage.output_tokens");
    assert_totals(&[outer, inner], &[("model gpt", 1), ("input", 100)]);
}

#[test]
fn an_agents_sum_and_a_failed_request_are_not_counted() {
    let run = chat(1).with("gen_ai.operation.name", "invoke_agent");
    let failed = span("chat", 2)
        .with("gen_ai.operation.name", "chat")
        .failed();
    assert_totals(&[run, failed], &[]);
}

#[test]
fn a_request_that_two_libraries_report_counts_once() {
    assert_eq!(total(&[chat(1), chat(2).inside(1)], "input"), 100);

    let inner = chat(2)
        .inside(1)
        .with("gen_ai.response.id", "CANARY_RESPONSE");
    assert_eq!(total(&[chat(1), inner], "input"), 100);

    let both = [chat(1).scope("framework"), chat(2).scope("provider")];
    let both = both.map(|span| span.with("gen_ai.response.id", "CANARY_RESPONSE"));
    assert_eq!(total(&both, "input"), 100);
}

#[test]
fn requests_that_are_only_alike_each_count() {
    let alike = [chat(1).inside(9), chat(2).inside(9)];
    assert_eq!(total(&alike, "input"), 200);

    let same_id = alike.map(|span| span.with("gen_ai.response.id", "CANARY_RESPONSE"));
    assert_eq!(total(&same_id, "input"), 200);
}

#[test]
fn a_calls_id_may_come_again() {
    let records = [
        tool("weather", 1),
        tool("weather", 2),
        tool("weather", 1).trace(2),
    ];
    assert_totals(&records, &[("tool:weather ok", 3)]);
}

#[test]
fn an_mcp_span_inside_a_tools_span_gives_only_its_failure() {
    let library = mcp("sync", 2)
        .with("gen_ai.operation.name", "execute_tool")
        .inside(1);
    let records = [
        tool("sync", 1),
        library.failed(),
        mcp("sync", 3).inside(2).failed(),
    ];
    assert_totals(&records, &[("tool:sync failed", 1)]);
    assert_totals(&records[1..], &[]);
    assert_totals(
        &[tool("sync", 1), mcp("sync", 2).inside(1)],
        &[("tool:sync ok", 1)],
    );
}

#[test]
fn an_mcp_span_is_the_call_if_it_has_no_parent_or_is_the_frameworks_own() {
    let merged = tool("sync", 2)
        .with("mcp.method.name", "tools/call")
        .inside(9);
    assert_totals(&[mcp("sync", 1), merged], &[("tool:sync ok", 2)]);
}

#[test]
fn only_a_whole_mcp_result_can_say_that_it_is_an_error() {
    let failures = |result| {
        let call = tool("sync", 1).with("gen_ai.tool.call.result", result);
        total(&[call], "tool:sync failed")
    };
    assert_eq!(
        failures(r#"{"content":[{"text":"CANARY"}],"isError":true}"#),
        1
    );
    for result in [
        r#"{"content":[{"isError":true}],"isError":false}"#,
        r#"{"isError":true}"#,
        r#"the file says {"content":[],"isError":true}"#,
        r#"[[],true]"#,
    ] {
        assert_eq!(failures(result), 0, "{result}");
    }
}

#[test]
fn a_session_counts_once_under_any_of_its_attributes() {
    let records = [
        chat(1).with("gen_ai.conversation.id", "CANARY_1"),
        tool("weather", 2).with("session.id", "CANARY_1"),
        chat(3).with("traceloop.association.properties.session_id", "CANARY_2"),
        chat(4).int("ai.telemetry.metadata.sessionId", 3),
        chat(5),
        span("GET /", 6).with("session.id", "a visitor's"),
    ];
    assert_eq!(total(&records, "sessions"), 3);
}
