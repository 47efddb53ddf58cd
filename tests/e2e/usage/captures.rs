//! The exports of eight real clients give the totals of what really happened.

use futures_util::future::join_all;
use muster_test_support::{client::Client, deployment::Muster, json::pluck, otlp::Wire};
use serde_json::{Value, json};

use super::{
    recordings::{Recording, recordings},
    records::{tool, usage},
};

/// Each client's tools, where the truth is corrected for what its telemetry cannot show.
fn expected_tools(client: &str) -> Vec<Value> {
    let crm = tool("mcp:crm", 2, 1, 1);
    let skill = tool("skill:release-notes", 1, 0, 0);

    match client {
        "claude-code" => vec![
            tool("builtin:Bash", 3, 2, 1),
            tool("builtin:Read", 2, 1, 1),
            tool("builtin:Skill", 1, 1, 0),
            crm,
            skill,
        ],
        "codex" => vec![tool("builtin:exec_command", 4, 4, 0), crm, skill],
        "copilot-cli" => vec![
            tool("builtin:bash", 2, 1, 1),
            tool("builtin:skill", 1, 1, 0),
            tool("builtin:view", 1, 0, 1),
            crm,
            skill,
        ],
        "gemini-cli" => vec![
            tool("builtin:activate_skill", 1, 1, 0),
            tool("builtin:read_file", 1, 0, 1),
            tool("builtin:run_shell_command", 1, 1, 0),
            crm,
        ],
        _framework => vec![
            tool("tool:charge", 2, 1, 1),
            tool("tool:lookup", 1, 1, 0),
            tool("tool:sync", 1, 0, 1),
            tool("tool:weather", 1, 1, 0),
        ],
    }
}

#[track_caller]
fn assert_true_totals(recording: &Recording, usage: &Value) {
    let Recording { client, truth, .. } = recording;
    let total = &usage["total"];

    let shows_sessions = !truth["telemetry_differs"].to_string().contains("sessions");
    assert_eq!(total["sessions"], u8::from(shows_sessions), "{client}");
    assert_eq!(total["input_tokens"], truth["input_tokens"], "{client}");
    assert_eq!(total["output_tokens"], truth["output_tokens"], "{client}");
    assert_eq!(
        total["cached_input_tokens"], truth["input_tokens_cached"],
        "{client}"
    );
    assert_eq!(
        pluck(&total["models"], "requests"),
        [truth["model_requests"].clone()],
        "{client}"
    );
    assert_eq!(total["tools"], json!(expected_tools(client)), "{client}");
    assert_eq!(pluck(&usage["days"], "day"), ["2026-12-25"], "{client}");
}

/// The adoption lets Muster read the hash that Copilot sends for the server's name.
async fn agent_with_crm(muster: &Muster) -> Client {
    let agent = muster.agent().await;
    let adoption = json!({"item_ids": ["crm"]});
    agent.ok("POST /agents/me/items", adoption).await;
    agent
}

#[tokio::test]
#[ignore = "needs the public test data; see docs/testing.md"]
async fn each_export_gives_its_true_totals_once_twice_and_in_any_order() {
    let muster = Muster::up().await;

    for recording in recordings() {
        let requests = &recording.requests;

        let in_order = agent_with_crm(&muster).await;
        for _ in 0..2 {
            for request in requests {
                request.send(&muster, &in_order).await;
            }
            assert_true_totals(&recording, &usage(&in_order).await);
        }

        let reversed = agent_with_crm(&muster).await;
        for request in requests.iter().rev() {
            let wire = match request.wire {
                Wire::Protobuf => Wire::Grpc,
                wire => wire,
            };
            request.send_over(wire, &muster, &reversed).await;
        }
        assert_eq!(usage(&reversed).await, usage(&in_order).await);
    }
}

#[tokio::test]
#[ignore = "needs the public test data; see docs/testing.md"]
async fn two_replicas_that_get_the_same_requests_at_once_count_them_once() {
    let first = Muster::split().await;
    let second = first.replica("ingest").await;

    for recording in recordings() {
        let agent = agent_with_crm(&first).await;

        let mut sending = Vec::new();
        for request in &recording.requests {
            sending.push(request.send_over(request.wire, &first, &agent));
            if request.wire == Wire::Protobuf {
                sending.push(request.send_over(Wire::Grpc, &second, &agent));
            }
        }
        join_all(sending).await;

        assert_true_totals(&recording, &usage(&agent).await);
    }
}
