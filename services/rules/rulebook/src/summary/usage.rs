//! One item's use by day, where what the agent reported meets what was observed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::days::AddedCalls;
use crate::event::{Calls, Day, ItemReport};

/// An item's use since its adoption, without the report in the latest check-in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// The days that can change no more.
    closed: Totals,
    open: BTreeMap<Day, DayUse>,
}

/// An item's use on one day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DayUse {
    /// The sum over the day's check-ins that used the item, if any did.
    reported: Option<Outcomes>,
    observed: Option<AddedCalls>,
}

/// How many uses have a known outcome, and how many of those failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcomes {
    pub attempts: u64,
    pub failures: u64,
}

/// An item's use, added up over days.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Totals {
    /// The days with any use.
    pub days: u64,
    pub days_with_failures: u64,
    /// The sum of each day's larger figures, the observed or the reported.
    pub outcomes: Outcomes,
    /// The days with observed use.
    pub observed_days: u64,
    /// Those of the observed days on which no check-in used the item.
    pub unreported_days: u64,
    pub observed: Calls,
}

impl Usage {
    pub fn add_report(&mut self, day: Day, report: &ItemReport) {
        self.open.entry(day).or_default().add_report(report);
    }

    pub fn add_observed(&mut self, day: Day, added: AddedCalls) {
        let used = self.open.entry(day).or_default();
        used.observed.get_or_insert_default().add(added);
    }

    /// The use on a day that is still open.
    pub fn on(&self, day: Day) -> DayUse {
        self.open.get(&day).copied().unwrap_or_default()
    }

    /// Adds the days that can change no more to the totals.
    pub fn close(&mut self, is_final: impl Fn(Day) -> bool) {
        for (_, used) in self.open.extract_if(.., |day, _| is_final(*day)) {
            self.closed.add(used);
        }
    }

    /// The totals, with the latest check-in's day and report if that used the item.
    pub fn totals_with(&self, latest: Option<(Day, &ItemReport)>) -> Totals {
        let mut totals = self.closed;
        let latest_day = latest.map(|(day, _)| day);

        for (day, used) in &self.open {
            if Some(*day) != latest_day {
                totals.add(*used);
            }
        }
        if let Some((day, report)) = latest {
            let mut used = self.on(day);
            used.add_report(report);
            totals.add(used);
        }
        totals
    }
}

impl DayUse {
    pub fn is_observed(&self) -> bool {
        self.observed_calls().total > 0
    }

    pub fn is_used(&self) -> bool {
        self.reported.is_some() || self.is_observed()
    }

    fn observed_calls(&self) -> Calls {
        self.observed.unwrap_or_default().calls()
    }

    fn add_report(&mut self, report: &ItemReport) {
        self.reported.get_or_insert_default().add(report.into());
    }

    /// Telemetry is a lower bound, and a report may be of the same calls.
    fn outcomes(&self) -> Outcomes {
        let reported = self.reported.unwrap_or_default();
        let observed = self.observed_calls();

        Outcomes {
            attempts: reported.attempts.max(observed.attempts()),
            failures: reported.failures.max(observed.failures),
        }
    }
}

impl From<&ItemReport> for Outcomes {
    fn from(report: &ItemReport) -> Self {
        // A report with only one of the two outcomes has the rest of its uses as the other.
        let rest = |given: u64| report.uses.unwrap_or(0).saturating_sub(given);
        let successes = report.successes.or(report.failures.map(rest)).unwrap_or(0);
        let failures = report.failures.or(report.successes.map(rest)).unwrap_or(0);

        Outcomes {
            attempts: successes + failures,
            failures,
        }
    }
}

impl Outcomes {
    pub fn successes(self) -> u64 {
        self.attempts - self.failures
    }

    fn add(&mut self, more: Outcomes) {
        self.attempts = self.attempts.saturating_add(more.attempts);
        self.failures = self.failures.saturating_add(more.failures);
    }
}

impl Totals {
    fn add(&mut self, used: DayUse) {
        let outcomes = used.outcomes();
        self.days += u64::from(used.is_used());
        self.days_with_failures += u64::from(outcomes.failures > 0);
        self.outcomes.add(outcomes);

        if used.is_observed() {
            self.observed_days += 1;
            self.unreported_days += u64::from(used.reported.is_none());
            self.observed.add(used.observed_calls());
        }
    }
}
