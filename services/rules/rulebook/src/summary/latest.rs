//! The latest check-in, which a later submission can still change.

use std::{collections::BTreeMap, ops::AddAssign};

use serde::{Deserialize, Serialize};

use super::position::Position;
use crate::event::{
    Blockers, Day, Gauge, ItemReport, Releases, Reported, Risk, RiskReport, Submission, Time, Work,
};

/// The submissions of the latest check-in, merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LatestCheckIn {
    /// The day on which the check-in was opened.
    pub day: Day,
    /// The position of the check-in's last submission.
    pub position: Position,
    pub activity: Activity,
    pub north_star: Option<NorthStarValue>,
    pub kpis: Sent<BTreeMap<String, Reported<f64>>>,
    /// The reports, in the order of their items' ids.
    items: Sent<Vec<ItemReport>>,
    progress_pct: Sent<Option<f64>>,
}

/// A block, and where in the history it was sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent<T> {
    pub block: T,
    position: Position,
}

/// The part of a check-in that the weekly signals read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activity {
    /// The time of the check-in's last submission.
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub at: Time,
    pub releases: Option<Reported<Releases>>,
    pub work: Option<Reported<Work>>,
    pub blockers: Option<Reported<Blockers>>,
    /// The time at which `blockers` was sent, from which its open asks go on ageing.
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub blockers_sent: Time,
    /// The blocks that count risk events, indexed by [`Risk`].
    risks: [Option<Reported<RiskReport>>; 4],
}

/// A value of the north star, with the circumstances in which it was sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NorthStarValue {
    pub reported: Reported<f64>,
    /// The number of the version that was in force.
    pub version: Option<u64>,
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub sent: Time,
    position: Position,
    /// The north star had the key that the deliverable is read from.
    is_gauge: bool,
}

/// How many values were reported, and how many of them are verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueCount {
    pub reported: u64,
    pub verified: u64,
}

/// The state of the history at the moment that a submission arrives.
pub(crate) struct SubmissionContext {
    pub at: Time,
    pub position: Position,
    /// The number of the north star's version, when one is declared.
    pub north_star_version: Option<u64>,
    /// The north star has the key that the deliverable is read from.
    pub north_star_is_gauge: bool,
}

impl LatestCheckIn {
    pub fn opened_on(day: Day) -> Self {
        LatestCheckIn {
            day,
            ..LatestCheckIn::default()
        }
    }

    /// Replaces the blocks that were sent, and keeps the others.
    pub fn merge(&mut self, submission: &Submission, context: &SubmissionContext) {
        let position = context.position;
        self.position = position;
        self.activity.merge(submission, context.at);

        if let Some(reported) = submission.north_star {
            self.north_star = Some(NorthStarValue {
                reported,
                version: context.north_star_version,
                sent: context.at,
                position,
                is_gauge: context.north_star_is_gauge,
            });
        }
        if !submission.kpis.is_empty() {
            self.kpis = Sent::new(submission.kpis.clone(), position);
        }
        if !submission.items.is_empty() {
            let mut reports = submission.items.clone();
            reports.sort_by(|one, other| one.item_id.cmp(&other.item_id));
            self.items = Sent::new(reports, position);
        }
        if submission.progress_pct.is_some() {
            self.progress_pct = Sent::new(submission.progress_pct, position);
        }
    }

    /// The report on an item, if it was sent after `since`.
    pub fn report_since(&self, item_id: &str, since: Position) -> Option<&ItemReport> {
        let reports = self.items.since(since)?;
        let index = reports.partition_point(|report| report.item_id.as_str() < item_id);
        reports
            .get(index)
            .filter(|report| report.item_id == item_id)
    }

    /// Counts the check-in's values. Each KPI is one value, and so is each block of activity.
    pub fn value_count(&self) -> ValueCount {
        let mut count = ValueCount::default();

        count.include(self.north_star.map(|value| value.reported));
        count.include(self.activity.releases);
        count.include(self.activity.work);
        count.include(self.activity.blockers);
        for risk in self.activity.risks {
            count.include(risk);
        }
        for kpi in self.kpis.block.values() {
            count.include(Some(*kpi));
        }

        count
    }

    /// How far along the deliverable is, by the blocks sent since it was declared at `since`.
    ///
    /// A percentage that the agent states comes before one that is worked out from the gauge.
    pub fn reading(&self, gauge: Option<&Gauge>, since: Position) -> Option<f64> {
        if let Some(&Some(stated)) = self.progress_pct.since(since) {
            return Some(stated);
        }

        let gauge = gauge?;
        let value = self.gauge_value(gauge, since)?;
        Some(gauge.progress_pct(value))
    }

    /// The value of the gauge's metric, sent after `since` as a KPI or else as the north star.
    fn gauge_value(&self, gauge: &Gauge, since: Position) -> Option<f64> {
        if let Some(kpis) = self.kpis.since(since)
            && let Some(kpi) = kpis.get(&gauge.kpi_key)
        {
            return Some(kpi.value);
        }

        let north_star = self.north_star?;
        let counts = north_star.is_gauge && north_star.position > since;
        counts.then_some(north_star.reported.value)
    }
}

impl<T> Sent<T> {
    fn new(block: T, position: Position) -> Self {
        Sent { block, position }
    }

    /// The block, if it was sent after `position`.
    fn since(&self, position: Position) -> Option<&T> {
        (self.position > position).then_some(&self.block)
    }
}

impl Activity {
    /// The events of this risk, if its block was sent.
    pub fn risk_events(&self, risk: Risk) -> Option<u64> {
        self.risks[risk as usize].map(|block| block.value.events)
    }

    pub fn has_risk_events(&self) -> bool {
        Risk::ALL
            .into_iter()
            .any(|risk| self.risk_events(risk).is_some_and(|events| events > 0))
    }

    fn merge(&mut self, submission: &Submission, at: Time) {
        self.at = at;
        self.releases = submission.releases.or(self.releases);
        self.work = submission.work.or(self.work);

        if submission.blockers.is_some() {
            self.blockers = submission.blockers;
            self.blockers_sent = at;
        }
        for (stored, sent) in self.risks.iter_mut().zip(submission.risks) {
            *stored = sent.or(*stored);
        }
    }
}

impl ValueCount {
    /// Counts a value, if it was sent.
    fn include<T>(&mut self, value: Option<Reported<T>>) {
        if let Some(value) = value {
            self.reported += 1;
            self.verified += u64::from(value.verified());
        }
    }
}

impl AddAssign for ValueCount {
    fn add_assign(&mut self, other: Self) {
        self.reported += other.reported;
        self.verified += other.verified;
    }
}
