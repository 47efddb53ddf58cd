//! Times, names, tokens and costs at their edges, and the stored form of a fact.

use chrono::TimeDelta;
use muster_otlp::{Fact, FactId};

use crate::{
    claude,
    clients::codex_call,
    frameworks::{chat, tool},
    records::{Record, arrival, assert_totals, now, read, store, total},
};

/// The days on which something was counted, as days after today.
fn days(records: &[Record], counted: &str) -> Vec<i64> {
    let days = store(records).days.into_keys();
    let days = days.filter(|(_, what)| what == counted);
    days.map(|(day, _)| (day - now().date_naive()).num_days())
        .collect()
}

#[test]
fn records_outside_the_accepted_period_are_rejected_and_give_no_facts() {
    let arrival = arrival(now());
    let moment = TimeDelta::nanoseconds(1);
    let mut at_the_end_of_time = chat(5);
    at_the_end_of_time.span.start_time_unix_nano = u64::MAX;
    let records = [
        chat(1).at(*arrival.accepted.start() - moment),
        chat(2).at(*arrival.accepted.start()),
        chat(3).at(*arrival.accepted.end()),
        chat(4).at(*arrival.accepted.end() + moment),
        at_the_end_of_time,
    ];
    let [_, traces] = read(&records, &arrival);
    let reading = &traces.by_agent[&None];
    assert_eq!(
        (reading.records, reading.too_old, reading.too_new),
        (5, 1, 2)
    );
    assert_eq!(days(&records, "input"), [-30, 0]);
    assert_eq!(total(&records, "input"), 200);
}

#[test]
fn a_record_with_no_time_is_dated_by_its_timestamp_or_else_today() {
    let call = codex_call("crm", "lookup").undated();
    let stamped = call
        .clone()
        .with("event.timestamp", "2026-03-08T23:59:59.999Z");
    assert_eq!(days(&[call, stamped], "mcp:crm ok"), [-2, 0]);
}

#[test]
fn no_id_depends_on_when_the_record_came() {
    let dated = [claude::request(1), codex_call("crm", "lookup")];
    let early = dated.clone().map(|it| it.at(now() + TimeDelta::hours(13)));
    let records = [early, dated.map(Record::undated)].concat();
    let ids = |time| -> Vec<FactId> {
        let [logs, _] = read(&records, &arrival(time));
        logs.by_agent[&None].facts.keys().copied().collect()
    };
    assert_eq!(ids(now()), ids(now() + TimeDelta::days(2)));
}

#[test]
fn a_session_counts_on_the_day_of_its_earliest_record() {
    let start = claude::event("hook_registered", 0).at(now() - TimeDelta::days(1));
    assert_eq!(days(&[claude::request(1), start], "sessions"), [-1]);
}

#[test]
fn records_are_grouped_by_the_agent_that_their_resource_names() {
    let records = [
        chat(1).agent("a"),
        chat(2).agent("b"),
        chat(3).agent("a"),
        chat(4),
    ];
    let [_, traces] = read(&records, &arrival(now()));
    let agents = traces.by_agent.iter();
    let facts: Vec<_> = agents
        .map(|(agent, it)| (agent.as_deref(), it.facts.len()))
        .collect();
    assert_eq!(facts, [(None, 1), (Some("a"), 2), (Some("b"), 1)]);
}

#[test]
fn names_are_trimmed_and_cut() {
    assert_totals(&[tool(" Look up <b> \n", 1)], &[("tool:Look up <b> ok", 1)]);

    let long = "é".repeat(300);
    let name = format!("tool:{} ok", "é".repeat(115));
    assert_totals(&[tool(&long, 1)], &[(&name, 1)]);

    let request = chat(1).with("gen_ai.request.model", &long);
    assert_eq!(total(&[request], &format!("model {}", "é".repeat(200))), 1);
}

#[test]
fn a_name_with_a_control_character_is_refused_and_its_tokens_still_count() {
    for name in ["a\0b", "a\nb", "a\u{1b}[0m", "a\u{85}b", " "] {
        let records = [tool(name, 1), chat(2).with("gen_ai.request.model", name)];
        assert_totals(&records, &[("model ", 1), ("input", 100), ("output", 20)]);
    }
}

#[test]
fn an_absurd_count_of_tokens_is_left_out() {
    let keys = ["input_tokens", "cache_read_tokens", "cache_creation_tokens"];
    let input = |tokens| {
        let request = keys
            .iter()
            .fold(claude::request(1), |it, key| it.double(key, tokens));
        total(&[request], "input")
    };
    assert_eq!(input(1e8), 300_000_000);
    for tokens in [1e8 + 1.0, -1.0, f64::NAN, f64::INFINITY, i64::MAX as f64] {
        assert_eq!(input(tokens), 0, "{tokens}");
    }
}

#[test]
fn an_absurd_cost_or_one_of_zero_is_unknown() {
    let costing = |dollars| [chat(1).double("operation.cost", dollars)];
    assert_eq!(total(&costing(10_000.0), "nanos"), 10_000_000_000_000);
    for dollars in [0.0, -1.0, 10_000.01, f64::NAN, f64::INFINITY] {
        assert_eq!(total(&costing(dollars), "priced"), 0, "{dollars}");
    }
}

#[test]
fn a_fact_stops_growing() {
    let largest = |turns: i64| {
        let records = (0..turns).flat_map(|turn| {
            let place = 1_000_000 + 2 * turn;
            let skill = format!("{:0>100}", turn % 40);
            [
                claude::activation(place),
                claude::naming(place + 1, &skill).without("request_id"),
            ]
        });
        let [logs, _] = read(&records.collect::<Vec<_>>(), &arrival(now()));
        let facts = logs.by_agent[&None].facts.values();
        facts.map(|fact| fact.to_bytes().len()).max().unwrap()
    };
    assert_eq!(largest(5_200), largest(6_000));
}

/// If this fails, what a running server has stored would be counted again or misread.
#[test]
fn ids_and_stored_forms_stay_as_they_are() {
    let records = [
        claude::request(1),
        claude::activation(2),
        claude::naming(3, "alpha"),
        claude::result("Bash", 4, true),
        codex_call("crm", "lookup"),
        chat(1).inside(2),
    ];
    let facts = store(&records).facts.into_iter();
    let lines = facts.map(|(id, bytes)| format!("{} {}\n", hex::encode(id.0), hex::encode(bytes)));
    let stored: String = lines.collect();
    assert!(stored == include_str!("stored-facts.txt"), "{stored}");
}

#[test]
fn a_fact_in_an_unknown_form_is_not_read() {
    let bytes = store(&[chat(1)]).facts.into_values().next().unwrap();
    assert!(Fact::from_bytes(&bytes).is_some());
    let later_version = [&[2], &bytes[1..]].concat();
    let longer = [&bytes[..], &[0]].concat();
    for unknown in [&later_version, &longer, &bytes[..bytes.len() - 1], &[]] {
        assert_eq!(Fact::from_bytes(unknown), None);
    }
}
