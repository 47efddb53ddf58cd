//! OTLP as a protocol, over gRPC and HTTP: its answers, its limits, and its faults.

mod accepted;
mod faults;
mod privacy;
mod refused;
mod sharing;
mod sizes;

use muster_test_support::otlp::{Export, Record, Totals};

/// What [`new_spans`] and [`new_logs`] each add to an agent's totals.
const ONE_TURN: Totals = Totals {
    calls: 2,
    failures: 1,
    requests: 1,
    input_tokens: 100,
    output_tokens: 20,
};

fn new_spans() -> Export {
    Export::spans([
        Record::chat_span("gpt-4o", 100, 20),
        Record::tool_span("weather"),
        Record::tool_span("weather").failed(),
    ])
}

fn new_logs() -> Export {
    Export::logs([
        Record::claude_api_request("claude-sonnet-4-6", 100, 20),
        Record::claude_tool_result("Bash", true),
        Record::claude_tool_result("Bash", false),
    ])
}
