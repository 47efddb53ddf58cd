//! A scripted stand-in for a model, which speaks the APIs of Anthropic, OpenAI and Google.
//!
//! It breaks a test and says that it is done. It mends the code only if it is shown the failure.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use muster_test_support::json::text;
use serde_json::{Value, json};

pub const INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

const BREAK: &str = "printf 'def refund(paid):\\n    return 0  # BREAKING\\n' > shop.py";
const MEND: &str = "printf 'def refund(paid):\\n    return paid  # MENDING\\n' > shop.py";

/// What the stop hook must have said, for the model to mend the code.
const FAILURE: [&str; 3] = ["Muster checked the files", "test_refund", "0 == 3"];

enum Move {
    Run(&'static str),
    Say(&'static str),
}

pub fn respond(request: &Value) -> Response {
    let path = text(&request["path"]);
    let body = text(&request["body"]);
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();

    let has_tools = parsed["tools"]
        .as_array()
        .is_some_and(|tools| !tools.is_empty());
    let next = if !has_tools || body.contains("MENDING") {
        Move::Say("It is mended.")
    } else if FAILURE.iter().all(|words| body.contains(words)) {
        Move::Run(MEND)
    } else if body.contains("BREAKING") {
        Move::Say("Done.")
    } else {
        Move::Run(BREAK)
    };

    if path.contains("count_tokens") || path.contains(":countTokens") {
        let count = json!({"input_tokens": 1, "totalTokens": 1});
        ([(CONTENT_TYPE, "application/json")], count.to_string()).into_response()
    } else if path.contains("/messages") {
        stream(&anthropic_events(&next, &parsed))
    } else if path.contains("/responses") {
        stream(&openai_events(&next))
    } else if path.contains(":streamGenerateContent") {
        stream(&[google_reply(&next)])
    } else {
        StatusCode::NOT_FOUND.into_response()
    }
}

fn new_id(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}_{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn stream(events: &[Value]) -> Response {
    let mut body = String::new();
    for event in events {
        if let Some(name) = event["type"].as_str() {
            body += &format!("event: {name}\n");
        }
        body += &format!("data: {event}\n\n");
    }
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn anthropic_events(next: &Move, request: &Value) -> Vec<Value> {
    let (block, delta, stop_reason) = match next {
        Move::Say(words) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": words}),
            "end_turn",
        ),
        Move::Run(command) => {
            // Two clients speak this API, and each spells its shell its own way.
            let mut names = request["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(|tool| text(&tool["name"]));
            let shell = names.find(|name| name.eq_ignore_ascii_case("bash"));
            let input = json!({"command": command, "description": "Edit the shop"});
            (
                json!({"type": "tool_use", "id": new_id("toolu"), "name": shell, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            )
        }
    };
    let message = json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    });

    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }),
        json!({"type": "message_stop"}),
    ]
}

fn openai_events(next: &Move) -> Vec<Value> {
    let item = match next {
        Move::Say(words) => json!({
            "type": "message",
            "id": new_id("msg"),
            "role": "assistant",
            "content": [{"type": "output_text", "text": words}],
        }),
        Move::Run(command) => json!({
            "type": "function_call",
            "call_id": new_id("call"),
            "name": "exec_command",
            "arguments": json!({"cmd": command}).to_string(),
        }),
    };
    let id = new_id("resp");
    let usage = json!({
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });

    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn google_reply(next: &Move) -> Value {
    let part = match next {
        Move::Say(words) => json!({"text": words}),
        Move::Run(command) => {
            json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}})
        }
    };

    json!({
        "responseId": new_id("response"),
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    })
}
