//! The twin's item rules.

use std::collections::{BTreeMap, BTreeSet};

use muster_rulebook::{
    assessment::Rule,
    event::{ItemReport, Metric, Thumb},
};

use super::{
    history::{Adoption, CheckIn, History},
    numbers::{EPSILON, change, mean},
};

/// The rule that matches each adopted item, by the item's id.
pub fn rules(history: &History) -> BTreeMap<String, Rule> {
    let mut rules = BTreeMap::new();
    for (id, adoption) in &history.items {
        let item = Item {
            history,
            id,
            adoption,
        };
        rules.insert(id.clone(), item.rule());
    }
    rules
}

struct Item<'a> {
    history: &'a History<'a>,
    id: &'a str,
    adoption: &'a Adoption,
}

impl<'a> Item<'a> {
    fn rule(&self) -> Rule {
        let used = self.uses().len();
        let idle = self.idle();
        let outcomes = self.outcomes();
        let thumbs_up = self.thumbs_up();
        let helpful = self.in_most_uses(|report| report.helped);
        let saves = self.minutes_saved() >= 30.0;

        let in_use_change = self.in_use_change();
        let regressed = in_use_change.is_some_and(|change| change <= -0.1 + EPSILON);
        let improved = in_use_change.is_some_and(|change| change >= 0.1 - EPSILON);
        let rising = self.trend().is_some_and(|trend| trend > EPSILON);

        let reliable = outcomes.failures == 0
            || outcomes.reach_percent(70)
            || (thumbs_up && outcomes.reach_percent(50));
        let vouched_for = self.verified() || thumbs_up;
        let gains = improved || rising || saves || helpful;
        let worked = outcomes.reach_percent(50) || (outcomes.attempts() == 0 && helpful);

        if self.latest_report_is_down() {
            Rule::OwnerDown
        } else if idle >= 3 {
            Rule::Unused
        } else if outcomes.attempts() >= 3 && !outcomes.reach_percent(50) {
            Rule::Failing
        } else if regressed && !thumbs_up && !saves && !helpful {
            Rule::KpiRegressed
        } else if self.in_most_uses(|report| report.task_scoped) && outcomes.reach_percent(50) {
            Rule::TaskScoped
        } else if used >= 5 && self.days() >= 3 && reliable && rising && vouched_for {
            Rule::Proven
        } else if (thumbs_up && used >= 1) || (used >= 2 && outcomes.reach_percent(70) && gains) {
            Rule::Promising
        } else if used == 1 && idle >= 2 && worked {
            Rule::OneOff
        } else if used < 2 {
            Rule::TooEarly
        } else {
            Rule::Mixed
        }
    }

    fn check_ins_since_adoption(&self) -> Vec<&'a CheckIn<'a>> {
        self.history
            .check_ins
            .iter()
            .filter(|check_in| check_in.end() > self.adoption.index)
            .collect()
    }

    fn check_ins_in_use(&self) -> Vec<&'a CheckIn<'a>> {
        let mut check_ins = self.check_ins_since_adoption();
        check_ins.retain(|check_in| self.is_used_in(check_in));
        check_ins
    }

    fn report_in(&self, check_in: &CheckIn<'a>) -> Option<&'a ItemReport> {
        let reports = check_in.items()?;
        if reports.index <= self.adoption.index {
            return None;
        }
        reports
            .value
            .iter()
            .find(|report| report.item_id == self.id)
    }

    fn is_used_in(&self, check_in: &CheckIn<'a>) -> bool {
        self.report_in(check_in).is_some_and(|report| report.used)
    }

    fn reports(&self) -> Vec<&'a ItemReport> {
        self.check_ins_since_adoption()
            .into_iter()
            .filter_map(|check_in| self.report_in(check_in))
            .collect()
    }

    /// The reports that say that the item was used.
    fn uses(&self) -> Vec<&'a ItemReport> {
        let mut reports = self.reports();
        reports.retain(|report| report.used);
        reports
    }

    fn in_most_uses(&self, holds: fn(&ItemReport) -> bool) -> bool {
        let uses = self.uses();
        uses.iter().filter(|report| holds(report)).count() * 2 > uses.len()
    }

    fn idle(&self) -> usize {
        self.check_ins_since_adoption()
            .into_iter()
            .rev()
            .take_while(|check_in| !self.is_used_in(check_in))
            .count()
    }

    fn days(&self) -> usize {
        let check_ins = self.check_ins_in_use().into_iter();
        let days: BTreeSet<_> = check_ins.map(|check_in| check_in.opened_on).collect();
        days.len()
    }

    fn minutes_saved(&self) -> f64 {
        self.uses().iter().map(|report| report.minutes_saved).sum()
    }

    fn outcomes(&self) -> Outcomes {
        let mut outcomes = Outcomes::default();
        for report in self.uses() {
            let uses = report.uses.unwrap_or(0);
            let (successes, failures) = match (report.successes, report.failures) {
                (Some(successes), Some(failures)) => (successes, failures),
                (Some(successes), None) => (successes, uses.saturating_sub(successes)),
                (None, Some(failures)) => (uses.saturating_sub(failures), failures),
                (None, None) => (0, 0),
            };
            outcomes.successes += successes;
            outcomes.failures += failures;
        }
        outcomes
    }

    fn latest_report_is_down(&self) -> bool {
        self.reports().last().and_then(|report| report.thumb) == Some(Thumb::Down)
    }

    fn thumbs_up(&self) -> bool {
        let latest_thumb = self.reports().iter().rev().find_map(|report| report.thumb);
        latest_thumb == Some(Thumb::Up)
    }

    fn verified(&self) -> bool {
        let has_verified_value = self
            .check_ins_since_adoption()
            .iter()
            .any(|check_in| check_in.verified_flags().contains(&true));

        has_verified_value || self.uses().iter().any(|report| report.verified)
    }

    fn in_use_change(&self) -> Option<f64> {
        if self.uses().len() < 2 {
            return None;
        }
        mean(&self.related_changes(&self.check_ins_in_use()))
    }

    fn trend(&self) -> Option<f64> {
        if self.uses().len() < 2 {
            return None;
        }

        let check_ins = self.check_ins_since_adoption();
        let kpis = self.history.goals.kpis.iter();
        let all_changes: Vec<_> = kpis.filter_map(|kpi| kpi_change(kpi, &check_ins)).collect();

        mean(&self.related_changes(&check_ins)).or(mean(&all_changes))
    }

    /// The change of each related metric, at its latest value among these check-ins.
    fn related_changes(&self, check_ins: &[&CheckIn]) -> Vec<f64> {
        let goals = &self.history.goals;
        let mut changes = Vec::new();

        let north_star = check_ins
            .iter()
            .rev()
            .find_map(|check_in| self.history.north_star(check_in));
        if let Some(metric) = &goals.north_star
            && let Some(latest) = north_star
        {
            changes.push(change(metric, latest.value));
        }

        for kpi in &goals.kpis {
            if kpi.tags.iter().any(|tag| self.has_tag(tag)) {
                changes.extend(kpi_change(kpi, check_ins));
            }
        }
        changes
    }

    fn has_tag(&self, tag: &str) -> bool {
        let mut tags = self.adoption.tags.iter();
        tags.any(|own| own.eq_ignore_ascii_case(tag))
    }
}

/// A KPI's change, at its latest value among these check-ins.
fn kpi_change(kpi: &Metric, check_ins: &[&CheckIn]) -> Option<f64> {
    let latest = check_ins
        .iter()
        .rev()
        .find_map(|check_in| check_in.kpis()?.value.get(&kpi.key))?;
    Some(change(kpi, latest.value))
}

#[derive(Default)]
struct Outcomes {
    successes: u64,
    failures: u64,
}

impl Outcomes {
    fn attempts(&self) -> u64 {
        self.successes + self.failures
    }

    /// Whether there are attempts, and at least this percentage of them succeeded.
    fn reach_percent(&self, percent: u64) -> bool {
        self.attempts() > 0 && self.successes * 100 >= percent * self.attempts()
    }
}
