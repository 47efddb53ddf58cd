//! Checks the running summary against a naive twin that rereads the whole history for every
//! question.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod histories;
mod twin;

use std::collections::BTreeSet;

use chrono::TimeDelta;
use muster_rulebook::{
    Cached, Ledger, Summary,
    assessment::{Assessment, Rule, Status, Verdict},
    event::{Event, Time},
    manual,
};
use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::histories::{Scenario, scenario};

const SEED: u64 = 20_260_301;

/// How many histories the summary is compared with the twin on.
const REPLAY_CASES: u32 = 1500;

/// How many histories each other property is tried on.
const PROPERTY_CASES: u32 = 400;

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(SEED),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Assesses a history, storing and reloading the summary after every event as the services do.
fn assess(scenario: &Scenario) -> Assessment {
    let mut summary = Summary::default();
    for event in &scenario.events {
        summary.apply(event);
        summary = Summary::from_bytes(&summary.to_bytes()).unwrap();
    }
    summary.assess(scenario.now)
}

fn decisions(assessment: Assessment) -> twin::Decisions {
    let statuses = assessment.signals.iter().map(|signal| signal.status);
    let items = assessment.verdicts.into_iter();

    twin::Decisions {
        check_ins: assessment.check_in_count,
        health: assessment.health,
        trend: assessment.trend,
        confidence: assessment.confidence,
        signals: statuses.collect(),
        rules: items.map(|item| (item.item_id, item.rule)).collect(),
        changes: assessment.verdict_changes,
    }
}

proptest! {
    #![proptest_config(seeded(REPLAY_CASES))]

    #[test]
    fn the_running_summary_equals_a_full_replay(scenario in scenario()) {
        let expected = twin::assess(&scenario.events, scenario.now);

        prop_assert_eq!(decisions(assess(&scenario)), expected);
    }
}

proptest! {
    #![proptest_config(seeded(PROPERTY_CASES))]

    #[test]
    fn nothing_changes_before_an_assessment_expires(scenario in scenario()) {
        let assessment = assess(&scenario);
        let last_moment = match assessment.holds_until {
            Some(expiry) => expiry - TimeDelta::microseconds(1),
            None => scenario.now + TimeDelta::days(400),
        };

        prop_assert!(last_moment >= scenario.now);
        prop_assert_eq!(decisions(assessment), twin::assess(&scenario.events, last_moment));
    }

    #[test]
    fn the_ledger_merges_and_adopts_as_the_summary_does(scenario in scenario()) {
        let mut ledger = Ledger::default();
        let mut check_ins = 0;
        for event in &scenario.events {
            if let Some(placement) = ledger.record(event) {
                check_ins = placement.number;
            }
        }

        let assessment = assess(&scenario);
        let assessed_items = assessment.verdicts.iter().map(|item| &item.item_id);

        prop_assert_eq!(check_ins, assessment.check_in_count);
        prop_assert!(ledger.adopted().keys().eq(assessed_items));
    }

    #[test]
    fn every_signal_that_is_warn_or_bad_has_an_action(scenario in scenario()) {
        let assessment = assess(&scenario);
        let problems = assessment
            .signals
            .iter()
            .filter(|signal| matches!(signal.status, Status::Warn | Status::Bad));
        let actions = assessment
            .actions
            .iter()
            .filter(|action| action.item_id.is_none() && action.code != "check_in");

        prop_assert_eq!(actions.count(), problems.count());
    }

    #[test]
    fn only_an_item_that_should_go_has_an_action(scenario in scenario()) {
        let assessment = assess(&scenario);

        for item in &assessment.verdicts {
            let has_action = assessment
                .actions
                .iter()
                .any(|action| action.item_id.as_ref() == Some(&item.item_id));
            let should_go =
                matches!(item.rule.verdict(), Verdict::PendingRemoval | Verdict::Temporary);

            prop_assert_eq!(has_action, should_go);
        }
    }

    #[test]
    fn only_a_permanent_item_lacks_nothing(scenario in scenario()) {
        for item in assess(&scenario).verdicts {
            prop_assert_eq!(item.missing.is_empty(), item.rule == Rule::Proven);
        }
    }
}

#[test]
fn the_generated_histories_reach_every_rule_and_health_state() {
    let mut runner = TestRunner::new(seeded(REPLAY_CASES));
    let mut health_states = BTreeSet::new();
    let mut rules = BTreeSet::new();

    for _ in 0..REPLAY_CASES {
        let scenario = scenario().new_tree(&mut runner).unwrap().current();
        let decisions = twin::assess(&scenario.events, scenario.now);

        health_states.insert(decisions.health as u8);
        rules.extend(decisions.rules.values().map(|rule| *rule as u8));
    }

    for (health, _) in manual::health_states() {
        assert!(
            health_states.contains(&(health as u8)),
            "no history is {health:?}"
        );
    }
    for (rule, _) in manual::item_rules() {
        assert!(rules.contains(&(rule as u8)), "no item matches {rule:?}");
    }
}

#[test]
fn the_summary_does_not_grow_with_the_history() {
    let month = summary_bytes_after_days(30);
    let decade = summary_bytes_after_days(3650);

    // Counters take one more byte each as they pass 127.
    assert!(
        decade < month + 64 && decade < 3000,
        "{month} bytes after a month, {decade} after ten years"
    );
}

fn summary_bytes_after_days(days: i64) -> usize {
    let mut summary = Summary::default();
    summary.apply(&Event {
        at: Time::default(),
        what: histories::adopt_all(),
    });

    for day in 0..days {
        summary.apply(&Event {
            at: histories::start() + TimeDelta::days(day),
            what: histories::full_check_in(),
        });
    }
    summary.to_bytes().len()
}
