//! Calls of Muster's own server and of the mood tools leave nothing.

use crate::{
    claude,
    clients::{codex, codex_call, copilot_call, copilot_hashed, gemini_call, sha256},
    frameworks::{mcp, tool},
    records::{Record, store, total},
};

/// Every record that a coding client makes for a call, where it names the server.
fn client_records(server: &str, tool: &str) -> Vec<Record> {
    let in_claude = format!("mcp__{server}__{tool}");
    let mut records = vec![
        claude::decision("mcp_tool", 1),
        claude::detailed(server, tool, 1),
        codex("tool_decision").with("tool_name", tool),
        codex_call(server, tool),
        codex_call("", tool).with("tool_namespace", &format!("mcp__{server}")),
        gemini_call(&format!("mcp_{server}_{tool}")).with("mcp_server_name", server),
        copilot_call(&format!("{server}-{tool}"), 1)
            .with("github.copilot.tool.parameters.mcp_server_name", server),
    ];
    records.extend(claude::spans(&in_claude, 1, false));
    records
}

fn framework_records(name: &str) -> Vec<Record> {
    vec![
        tool(name, 1).with("session.id", "s1").failed(),
        mcp(name, 2).inside(1).failed(),
        mcp("", 3).inside(2).failed(),
        mcp(name, 4),
    ]
}

#[test]
fn a_call_of_musters_own_server_gives_no_fact() {
    for server in [
        "muster",
        "Muster",
        "plugin_muster_main",
        "muster-prod",
        "myMuster",
        "muster2",
    ] {
        let facts = store(&client_records(server, "check_in")).facts;
        assert!(facts.is_empty(), "{server}");
    }
    assert!(
        store(&[copilot_hashed("muster", "check_in", 1)])
            .facts
            .is_empty()
    );
    assert!(
        store(&framework_records("muster_check_in"))
            .facts
            .is_empty()
    );
}

#[test]
fn a_call_of_a_mood_tool_gives_no_fact_under_any_server_or_spelling() {
    let hash = sha256("reconsider_mood").to_uppercase();
    for name in [
        "report_mood",
        "reconsiderMood",
        "coach.REPORT-MOOD",
        "a__reconsider_mood",
        &hash,
    ] {
        let records = [client_records("coach", name), framework_records(name)].concat();
        assert!(store(&records).facts.is_empty(), "{name}");
    }
    for name in ["report_mood", "reconsider_mood"] {
        assert!(store(&[copilot_hashed("coach", name, 1)]).facts.is_empty());
    }
}

#[test]
fn names_that_are_only_similar_are_counted() {
    for server in ["mustermann", "remuster", "mustard"] {
        let records = client_records(server, "get_mood");
        assert!(total(&records, &format!("mcp:{server} ok")) > 0, "{server}");
    }
}

#[test]
fn claudes_unnamed_calls_leave_the_same_facts_however_many_they_are() {
    let one = claude::result("mcp_tool", 1, true);
    let another = claude::result("mcp_tool", 2, false);
    assert_eq!(store(&[one.clone(), another]), store(&[one]));
}

#[test]
fn with_spans_claudes_unnamed_call_about_a_mood_changes_nothing() {
    let without = [claude::request(1), claude::request_span(1)];
    let logs = [
        claude::decision("mcp_tool", 2),
        claude::result("mcp_tool", 2, true),
    ];
    let spans = claude::spans("mcp__muster__reconsider_mood", 2, true);
    assert_eq!(
        store(&[&without[..], &logs, &spans].concat()),
        store(&without)
    );
}
