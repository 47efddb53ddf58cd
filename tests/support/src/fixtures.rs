//! Request bodies that many tests send.

use serde_json::{Value, json};

/// A valid check-in that fills in most sections.
pub fn example_check_in() -> Value {
    json!({
        "north_star": {"value": 15, "evidence": "verified", "source": "prod DB query"},
        "kpis": {"paying_accounts": 1},
        "releases": {"shipped": 1, "verified_live": 1},
        "work": {"build_actions": 3, "distribution_actions": 2},
        "items": [{
            "item_id": "crm-sync",
            "used": true,
            "uses": 4,
            "successes": 4,
            "failures": 0,
            "minutes_saved": 20,
            "helped": "yes",
            "scope": "ongoing",
        }],
        "notes": "The pricing page is live.",
    })
}

/// An obligation that waits for someone to post a finding.
pub fn external(id: &str) -> Value {
    json!({"id": id, "external": {"expected": "the pipeline is green"}})
}

/// A finding on the obligation `id`, with one piece of evidence.
pub fn finding(id: &str, outcome: &str) -> Value {
    json!({
        "obligation_id": id,
        "outcome": outcome,
        "evidence": [{
            "id": "log",
            "type": "ci",
            "origin": "pipeline 7",
            "content": format!("{id} {outcome}: 12 tests ran"),
        }],
    })
}
