//! The last few days, which a late observation can still change.

use std::{collections::BTreeMap, mem};

use serde::{Deserialize, Serialize};

use super::{
    names::{ItemNames, ObservedName},
    position::Position,
};
use crate::{
    event::{Calls, Day, Observation},
    thresholds::{CAPS, RULEBOOK},
};

/// The earliest day that can still be observed on `today`.
pub(crate) fn first_open_day(today: Day) -> Day {
    today.earlier_by(RULEBOOK.late_days as i64)
}

/// What is known of one of the agent's days, apart from its items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentDay {
    /// The check-ins that were opened on the day.
    pub check_ins: u64,
    telemetry: Option<Telemetry>,
}

/// A day's last totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Telemetry {
    model_requests: u64,
    /// The position of the last observation that raised `model_requests`.
    requests_raised: Position,
    hidden_skill: bool,
    hidden_server: bool,
    calls: BTreeMap<ObservedName, Calls>,
}

/// What observations added to some totals. A figure that went down is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AddedCalls {
    total: i64,
    successes: i64,
    failures: i64,
}

impl AgentDay {
    /// Replaces the day's totals. Returns what that added to each name, in the order of the names.
    pub fn observe(
        &mut self,
        observation: &Observation,
        position: Position,
    ) -> Vec<(ObservedName, AddedCalls)> {
        let telemetry = self.telemetry.get_or_insert_default();

        if observation.model_requests > telemetry.model_requests {
            telemetry.requests_raised = position;
        }
        telemetry.model_requests = observation.model_requests;
        telemetry.hidden_skill = observation.hidden_skill;
        telemetry.hidden_server = observation.hidden_server;

        let mut added = Vec::new();
        for (text, calls) in &observation.uses {
            if let Some(name) = ObservedName::parse(text)
                && let Some(change) = telemetry.replace(name, *calls)
            {
                added.push((name, change));
            }
        }
        added.sort_by_key(|(name, _)| *name);
        added
    }

    /// Whether the agent worked after `adopted`, in a way that would have shown the item's use.
    pub fn is_active_for(&self, names: &ItemNames, adopted: Position) -> bool {
        let Some(telemetry) = &self.telemetry else {
            return false;
        };

        let has_worked = telemetry.model_requests > 0 && telemetry.requests_raised > adopted;
        let may_be_hidden =
            telemetry.hidden_skill || (telemetry.hidden_server && names.could_be_server());
        has_worked && names.can_match() && !may_be_hidden
    }
}

impl Telemetry {
    /// Replaces a name's totals, and returns the change if there is one.
    fn replace(&mut self, name: ObservedName, mut calls: Calls) -> Option<AddedCalls> {
        let is_full = self.calls.len() >= CAPS.observed_names_a_day;
        if is_full && !self.calls.contains_key(&name) {
            return None;
        }

        calls.total = calls.total.max(calls.attempts());
        let before = mem::replace(self.calls.entry(name).or_default(), calls);
        (before != calls).then(|| AddedCalls::between(before, calls))
    }
}

impl AddedCalls {
    fn between(before: Calls, after: Calls) -> Self {
        let rise = |before: u64, after: u64| after.wrapping_sub(before).cast_signed();

        AddedCalls {
            total: rise(before.total, after.total),
            successes: rise(before.successes, after.successes),
            failures: rise(before.failures, after.failures),
        }
    }

    pub fn add(&mut self, more: AddedCalls) {
        self.total = self.total.saturating_add(more.total);
        self.successes = self.successes.saturating_add(more.successes);
        self.failures = self.failures.saturating_add(more.failures);
    }

    /// The calls that were added. A new outcome of a call that was there before is left out.
    pub fn calls(self) -> Calls {
        let total = self.total.max(0);
        let failures = self.failures.clamp(0, total);
        let successes = self.successes.clamp(0, total - failures);

        Calls {
            total: total.cast_unsigned(),
            successes: successes.cast_unsigned(),
            failures: failures.cast_unsigned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_events::calls;

    fn observation(numbers: std::ops::Range<usize>, successes: u64) -> Observation {
        let uses = numbers.map(|number| (format!("tool:{number}"), calls(successes, 0)));
        Observation {
            uses: uses.collect(),
            ..Observation::default()
        }
    }

    #[test]
    fn a_full_day_ignores_new_names_and_goes_on_with_the_others() {
        let cap = CAPS.observed_names_a_day;
        let mut day = AgentDay::default();
        day.observe(&observation(0..cap, 1), 1);

        let added = day.observe(&observation(cap - 1..cap + 1, 3), 2);

        assert_eq!(added.len(), 1);
        assert_eq!(added[0].1.calls(), calls(2, 0));
    }

    #[test]
    fn an_earlier_call_that_turns_out_a_failure_adds_no_call() {
        let added = AddedCalls::between(calls(1, 0), calls(0, 1));

        assert_eq!(added.calls(), Calls::default());
    }
}
