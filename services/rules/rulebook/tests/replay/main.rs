//! Checks the running summary against a naive twin that rereads the whole history for every question.

mod histories;
mod twin;

use chrono::TimeDelta;
use muster_rulebook::{
    Cached, Ledger, Summary,
    assessment::{Assessment, Rule, Status, Verdict},
    event::{Event, Time},
};
use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(20_260_301),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Stores and reloads the summary after every event, as the services do.
fn running(events: &[Event]) -> Summary {
    events
        .iter()
        .fold(Summary::default(), |mut summary, event| {
            summary.apply(event);
            Summary::from_bytes(&summary.to_bytes()).unwrap_or_default()
        })
}

fn decisions(assessment: Assessment) -> twin::Decisions {
    twin::Decisions {
        check_ins: assessment.check_in_count,
        health: assessment.health,
        trend: assessment.trend,
        confidence: assessment.confidence,
        signals: assessment
            .signals
            .iter()
            .map(|signal| signal.status)
            .collect(),
        rules: assessment
            .verdicts
            .into_iter()
            .map(|item| (item.item_id, item.rule))
            .collect(),
        changes: assessment
            .verdict_changes
            .into_iter()
            .map(|change| (change.item_id, change.from, change.to))
            .collect(),
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_running_summary_equals_a_full_replay((events, now) in histories::any()) {
        prop_assert_eq!(decisions(running(&events).assess(now)), twin::assess(&events, now));
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn nothing_changes_before_an_assessment_expires((events, now) in histories::any()) {
        let summary = running(&events);
        let assessment = summary.assess(now);
        let last = assessment.holds_until.map_or(now + TimeDelta::days(400), |until| until - TimeDelta::microseconds(1));
        prop_assert!(last >= now);
        prop_assert_eq!(decisions(assessment), twin::assess(&events, last));
    }

    #[test]
    fn the_ledger_merges_and_adopts_as_the_summary_does((events, now) in histories::any()) {
        let mut ledger = Ledger::default();
        let check_ins = events.iter().filter_map(|event| ledger.record(event)).last().map_or(0, |placed| placed.number);
        let assessment = running(&events).assess(now);
        prop_assert_eq!(check_ins, assessment.check_in_count);
        prop_assert!(ledger.adopted().keys().eq(assessment.verdicts.iter().map(|item| &item.item_id)));
    }

    #[test]
    fn every_problem_has_an_action_and_only_a_permanent_item_lacks_nothing((events, now) in histories::any()) {
        let assessment = running(&events).assess(now);
        let signals = assessment.signals.iter().filter(|signal| matches!(signal.status, Status::Warn | Status::Bad));
        let general = assessment.actions.iter().filter(|action| action.item_id.is_none() && action.code != "check_in");
        prop_assert_eq!(general.count(), signals.count());
        for item in &assessment.verdicts {
            let has_action = assessment.actions.iter().any(|action| action.item_id.as_ref() == Some(&item.item_id));
            prop_assert_eq!(has_action, matches!(item.rule.verdict(), Verdict::PendingRemoval | Verdict::Temporary));
            prop_assert_eq!(item.missing.is_empty(), item.rule == Rule::Proven);
        }
    }
}

#[test]
fn the_generated_histories_reach_every_rule_and_health_state() {
    let mut runner = TestRunner::new(seeded(0));
    let mut reached = std::collections::BTreeSet::new();
    for _ in 0..1500 {
        let (events, now) = histories::any().new_tree(&mut runner).unwrap().current();
        let decisions = twin::assess(&events, now);
        reached.insert(format!("{:?}", decisions.health));
        reached.extend(decisions.rules.values().map(|rule| format!("{rule:?}")));
    }
    assert_eq!(reached.len(), 16, "{reached:?}");
}

#[test]
fn the_summary_does_not_grow_with_the_history() {
    let size_after = |days: i64| {
        let mut summary = Summary::default();
        summary.apply(&Event {
            at: Time::default(),
            what: histories::adopt_all(),
        });
        for day in 0..days {
            summary.apply(&Event {
                at: Time::default() + TimeDelta::days(20_000 + day),
                what: histories::full_check_in(),
            });
        }
        summary.to_bytes().len()
    };
    let (month, decade) = (size_after(30), size_after(3650));
    // Counters take one more byte each as they pass 127.
    assert!(
        decade < month + 64 && decade < 3000,
        "{month} bytes after a month, {decade} after ten years"
    );
}
