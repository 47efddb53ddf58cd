//! The manual's rules, written again as plainly as possible.
//!
//! The twin keeps no running state and shares no logic with the rulebook. Its thresholds are
//! literals on purpose, so that a change to one of the rulebook's has to be made twice.

mod health;
mod history;
mod items;
mod numbers;
mod signals;

use std::collections::BTreeMap;

use muster_rulebook::{
    assessment::{Confidence, Health, Rule, Status, Trend, VerdictChange},
    event::{Event, Time},
};

use self::{history::History, signals::Signals};

/// An assessment without its sentences.
#[derive(Debug, PartialEq)]
pub struct Decisions {
    pub check_ins: u64,
    pub health: Health,
    pub trend: Trend,
    pub confidence: Confidence,
    pub signals: Vec<Status>,
    /// The rule that matches each item, by the item's id.
    pub rules: BTreeMap<String, Rule>,
    pub changes: Vec<VerdictChange>,
}

pub fn assess(events: &[Event], now: Time) -> Decisions {
    let history = History::read(events);
    let signals = Signals::of(&history, now);
    let rules = items::rules(&history);

    Decisions {
        check_ins: history.check_ins.len() as u64,
        health: health::health(&history, &signals, now),
        trend: health::trend(&history),
        confidence: health::confidence(&history),
        signals: signals.statuses(),
        changes: verdict_changes(&history, &rules),
        rules,
    }
}

/// Compares the verdicts with those of the history as it was after the previous check-in.
fn verdict_changes(history: &History, rules: &BTreeMap<String, Rule>) -> Vec<VerdictChange> {
    let end = history.previous().map_or(0, |previous| previous.end() + 1);
    let earlier_rules = items::rules(&history.before(end));

    rules
        .iter()
        .map(|(id, rule)| VerdictChange {
            item_id: id.clone(),
            from: earlier_rules.get(id).map(|earlier| earlier.verdict()),
            to: rule.verdict(),
        })
        .filter(|change| change.from != Some(change.to))
        .collect()
}
