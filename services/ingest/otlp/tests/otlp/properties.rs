//! Merging is commutative, associative and idempotent, so batching and order change nothing.

use chrono::TimeDelta;
use muster_otlp::Fact;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::{
    claude, clients, frameworks,
    records::{Record, now, store_batches},
};

/// Records with few ids, so that they often describe one thing, and often disagree on it.
fn record() -> impl Strategy<Value = Record> {
    let names = select(&[
        "crm",
        "alpha",
        "Skill",
        "mcp_tool",
        "mcp__crm__sync",
        "muster",
    ]);
    (0..16, 1..4_u8, names, any::<bool>(), 0..3_i64).prop_map(|(kind, id, name, ok, age)| {
        let place = i64::from(id) * 3 + age;
        let [outer, _, execution] = claude::spans(name, id, ok);
        let record = match kind {
            0 => claude::result(name, id, ok),
            1 => claude::detailed(name, "lookup", id),
            2 => outer.with("skill_name", &format!("skill-{age}")),
            3 => execution,
            4 => claude::request(id.into()).int("output_tokens", age),
            5 => claude::request_span(id).with("model", name),
            6 => claude::request(place).without("request_id"),
            7 => claude::activation(place),
            8 => claude::naming(place, name),
            9 => claude::decision("Skill", id).with("request_id", "CANARY_REQUEST_7"),
            10 => clients::codex_call(name, "lookup").flag("success", ok),
            11 => clients::gemini_call("activate_skill").flag("success", ok),
            12 => clients::copilot_hashed(name, "lookup", id),
            13 => frameworks::tool(name, id),
            14 => frameworks::mcp(name, id + 1).inside(id).failed(),
            _ => frameworks::chat(id + 1).inside(id),
        };
        record.at(now() - TimeDelta::days(age))
    })
}

/// A fact of any kind, which may itself be the result of merges.
fn fact() -> impl Strategy<Value = Fact> {
    let facts = vec(record(), 1..12).prop_map(|records| store_batches([&records[..]]).facts);
    let facts = facts.prop_filter("records that give no fact", |facts| !facts.is_empty());
    facts
        .prop_flat_map(|facts| select(Vec::from_iter(facts.into_values())))
        .prop_map(|bytes| Fact::from_bytes(&bytes).unwrap())
}

/// Facts of one prompt, of which any two together pass the bounds on a fact's size.
fn large_fact() -> impl Strategy<Value = Fact> {
    vec((0..500_i64, 0..50_u8), 60).prop_map(|events| {
        let records = events.into_iter().flat_map(|(place, skill)| {
            [
                claude::activation(place),
                claude::naming(place, &skill.to_string()),
            ]
        });
        let facts = store_batches([&records.collect::<Vec<_>>()[..]]).facts;
        let largest = facts.into_values().max_by_key(Vec::len).unwrap();
        Fact::from_bytes(&largest).unwrap()
    })
}

fn merged(ours: &Fact, theirs: &Fact) -> Fact {
    let mut merged = ours.clone();
    merged.merge(theirs.clone());
    merged
}

fn assert_laws([a, b, c]: [Fact; 3]) {
    assert_eq!(merged(&a, &a), a);
    assert_eq!(merged(&a, &b), merged(&b, &a));
    assert_eq!(merged(&merged(&a, &b), &c), merged(&a, &merged(&b, &c)));
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_facts_merge_by_the_laws(facts in [fact(), fact(), fact()]) {
        assert_laws(facts);
    }

    #[test]
    fn any_batches_in_any_order_with_repeats_give_the_same_facts_and_totals(
        (records, resent) in vec(record(), 1..40).prop_flat_map(|records| {
            let repeats = vec(select(records.clone()), 0..20);
            let once = records.clone();
            let resent = repeats.prop_map(move |repeats| [once.clone(), repeats].concat());
            (Just(records), resent.prop_shuffle())
        }),
        batch_size in 1..8_usize,
    ) {
        let at_once = store_batches([&records[..]]);
        prop_assert_eq!(store_batches(resent.chunks(batch_size)), at_once);
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn facts_past_their_bounds_merge_by_the_laws(
        facts in [large_fact(), large_fact(), large_fact()],
    ) {
        assert_laws(facts);
    }
}
