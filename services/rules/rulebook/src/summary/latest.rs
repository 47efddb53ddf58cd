//! The latest check-in, which a later submission can still change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Position, Summary};
use crate::{
    event::{Blockers, Day, ItemReport, Releases, Reported, RiskReport, Submission, Time, Work},
    numbers::quotient,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Latest {
    /// That of its first submission.
    pub day: Day,
    /// That of its last submission.
    pub position: Position,
    pub activity: Activity,
    pub north_star: Option<NorthStarValue>,
    pub kpis: Sent<BTreeMap<String, Reported<f64>>>,
    pub items: Sent<Vec<ItemReport>>,
    progress_pct: Sent<Option<f64>>,
}

/// A block, and where in the history it was sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent<T> {
    pub block: T,
    pub position: Position,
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
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub blockers_sent: Time,
    pub risks: [Option<Reported<RiskReport>>; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NorthStarValue {
    pub reported: Reported<f64>,
    /// The version in force when it was sent.
    pub version: Option<u64>,
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub sent: Time,
    position: Position,
    /// When it was sent, the north star had the key that the deliverable is read from.
    gauges_deliverable: bool,
}

impl Latest {
    pub fn opened_on(day: Day) -> Self {
        Latest {
            day,
            ..Latest::default()
        }
    }

    /// Replaces the blocks that were sent and keeps the others. `summary` has just counted the submission.
    pub fn merge(&mut self, sent: &Submission, at: Time, summary: &Summary) {
        let position = summary.events;
        self.position = position;
        if let Some(reported) = sent.north_star {
            let keys = summary.goals.north_star.as_ref().zip(summary.gauge());
            self.north_star = Some(NorthStarValue {
                reported,
                version: summary.version().map(|version| version.number),
                sent: at,
                position,
                gauges_deliverable: keys
                    .is_some_and(|(north_star, gauge)| north_star.key == gauge.kpi_key),
            });
        }
        if !sent.kpis.is_empty() {
            self.kpis = Sent {
                block: sent.kpis.clone(),
                position,
            };
        }
        if !sent.items.is_empty() {
            self.items = Sent {
                block: sent.items.clone(),
                position,
            };
        }
        if sent.progress_pct.is_some() {
            self.progress_pct = Sent {
                block: sent.progress_pct,
                position,
            };
        }

        let activity = &mut self.activity;
        activity.at = at;
        activity.releases = sent.releases.or(activity.releases);
        activity.work = sent.work.or(activity.work);
        if sent.blockers.is_some() {
            (activity.blockers, activity.blockers_sent) = (sent.blockers, at);
        }
        for (stored, sent) in activity.risks.iter_mut().zip(sent.risks) {
            *stored = sent.or(*stored);
        }
    }

    /// How many values it reports, and how many of them are verified.
    pub fn values(&self) -> (u64, u64) {
        let activity = &self.activity;
        let blocks = [
            self.north_star.map(|value| value.reported.verified()),
            activity.releases.map(|block| block.verified()),
            activity.work.map(|block| block.verified()),
            activity.blockers.map(|block| block.verified()),
        ];
        let risks = activity.risks.iter().flatten().map(Reported::verified);
        let all = blocks
            .into_iter()
            .flatten()
            .chain(risks)
            .chain(self.kpis.block.values().map(Reported::verified));
        all.fold((0, 0), |(reported, verified), is_verified| {
            (reported + 1, verified + u64::from(is_verified))
        })
    }

    /// How far along it says the deliverable is, from the blocks sent since that was declared.
    pub fn reading(&self, summary: &Summary) -> Option<f64> {
        let counts = |position| position > summary.deliverable_since;
        self.progress_pct
            .block
            .filter(|_| counts(self.progress_pct.position))
            .or_else(|| {
                let gauge = summary.gauge()?;
                let kpi = self
                    .kpis
                    .block
                    .get(&gauge.kpi_key)
                    .filter(|_| counts(self.kpis.position));
                let north_star = self
                    .north_star
                    .filter(|value| value.gauges_deliverable && counts(value.position));
                let value = kpi
                    .copied()
                    .or(north_star.map(|value| value.reported))?
                    .value;
                // Adding 0 turns −0 into 0.
                Some(
                    (100.0 * quotient((value, gauge.baseline), (gauge.target, gauge.baseline)))
                        .clamp(0.0, 100.0)
                        + 0.0,
                )
            })
    }
}
