//! The comparison with the twin on histories with telemetry.

use std::collections::BTreeSet;

use muster_rulebook::{
    VERIFIED_TASKS_KEY,
    assessment::{Health, Rule},
    event::What,
    series::Builder,
};
use proptest::prelude::*;

use crate::{
    PROPERTY_CASES, REPLAY_CASES, assess, decisions, samples, seeded,
    telemetry::scenario,
    twin::{self, Judgment},
};

/// The phrases that the reason of an item with these figures must hold.
fn phrases(item: &Judgment) -> Vec<String> {
    let mut phrases = Vec::new();
    let outcomes = &item.outcomes;

    let calls: i64 = item.observed.iter().map(|seen| seen.calls).sum();
    let successes: i64 = item.observed.iter().map(|seen| seen.successes).sum();
    let failures: i64 = item.observed.iter().map(|seen| seen.failures).sum();
    if calls > 0 {
        phrases.push(format!("Telemetry observed {calls} use"));
        phrases.push(format!(" on {} day", item.observed.len()));
    }
    if successes + failures > 0 {
        phrases.push(format!("which {successes} succeeded and {failures} failed"));
    }

    if item.idle_days > 0 {
        phrases.push(format!("in the last {} active day", item.idle_days));
    }
    if item.rule == Rule::Unused && !item.observed_only {
        phrases.push(format!("in the last {} check-ins", item.idle));
    }

    let quotes_rate = matches!(item.rule, Rule::Failing | Rule::Promising | Rule::Mixed);
    if quotes_rate && outcomes.attempts() > 0 {
        let attempts = outcomes.attempts();
        phrases.push(format!(" {} of {attempts} attempt", outcomes.successes));
    }
    phrases
}

proptest! {
    #![proptest_config(seeded(REPLAY_CASES))]

    #[test]
    fn the_running_summary_equals_a_full_replay_in_its_figures_too(scenario in scenario()) {
        let assessment = assess(&scenario);
        let judgments = twin::judge_items(&scenario.events);

        for item in &assessment.verdicts {
            for phrase in phrases(&judgments[&item.item_id]) {
                prop_assert!(item.reason.contains(&phrase), "{phrase:?} is not in {item:?}");
            }
        }
        prop_assert_eq!(decisions(assessment), twin::assess(&scenario.events, scenario.now));
    }
}

proptest! {
    #![proptest_config(seeded(PROPERTY_CASES))]

    #[test]
    fn an_observed_only_item_is_never_asked_for_a_report(scenario in scenario()) {
        let judgments = twin::judge_items(&scenario.events);

        for item in assess(&scenario).verdicts {
            if judgments[&item.item_id].observed_only {
                let missing = item.missing.join("; ");
                prop_assert!(!missing.contains("report"), "{missing}");
                prop_assert!(!missing.contains("next check-in"), "{missing}");
                prop_assert!(!item.reason.contains("report its"), "{}", item.reason);
            }
        }
    }

    #[test]
    fn verified_tasks_bear_on_no_item(mut scenario in scenario()) {
        let verdicts = assess(&scenario).verdicts;
        scenario.events.retain(|event| !matches!(event.what, What::VerifiedTask(_)));

        prop_assert_eq!(assess(&scenario).verdicts, verdicts);
    }

    #[test]
    fn the_series_of_verified_tasks_is_in_order_and_ends_with_the_value(scenario in scenario()) {
        let mut builder = Builder::keeping(usize::MAX);
        for event in &scenario.events {
            builder.apply(event);
        }

        for version in builder.finish_at(scenario.now).versions {
            if version.metric.key != VERIFIED_TASKS_KEY {
                continue;
            }
            let points = version.points.kept;
            let (last_at, last) = points[points.len() - 1];

            prop_assert!(points.iter().is_sorted_by_key(|(at, _)| at));
            prop_assert_eq!(last_at, version.ended.unwrap_or(scenario.now));
            if version.ended.is_none() {
                prop_assert_eq!(last.value, twin::count_tasks(&scenario.events, scenario.now));
            }
        }
    }
}

#[test]
fn the_generated_histories_reach_what_telemetry_alone_can_decide() {
    let mut health_states = BTreeSet::new();
    let mut rules = BTreeSet::new();

    for scenario in samples(scenario()).take(PROPERTY_CASES as usize) {
        let assessment = assess(&scenario);
        if assessment.check_in_count == 0 {
            health_states.insert(assessment.health as u8);
        }
        for item in twin::judge_items(&scenario.events).into_values() {
            if item.reported_uses == 0 && !item.observed.is_empty() {
                rules.insert((item.observed_only, item.rule as u8));
            }
        }
    }

    for health in [
        Health::NoSignal,
        Health::AtRisk,
        Health::OnTrack,
        Health::NeedsAttention,
    ] {
        assert!(health_states.contains(&(health as u8)), "{health:?}");
    }
    for rule in [
        Rule::Unused,
        Rule::Failing,
        Rule::Promising,
        Rule::TooEarly,
        Rule::Mixed,
    ] {
        assert!(rules.contains(&(true, rule as u8)), "{rule:?}");
        assert!(rules.contains(&(false, rule as u8)), "{rule:?}");
    }
    assert!(rules.contains(&(false, Rule::OneOff as u8)));
}
