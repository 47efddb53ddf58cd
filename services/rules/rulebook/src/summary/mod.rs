//! The running summary: all that the rules need from a history, in space that does not grow with its length.
//!
//! A merge can replace any block of the latest check-in, so that one is kept whole. It is folded into the totals
//! only when the next one opens, and until then every reading adds it in passing.

mod item;
mod latest;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::{
    item::{Item, KpiSlot, Tally},
    latest::{Activity, Latest, NorthStarValue},
};
use crate::{
    RULEBOOK,
    assessment::{Assessment, Verdict, VerdictChange},
    event::{Day, Event, Gauge, Goals, Submission, Time, What},
    numbers::hours,
    rules::evidence::Evidence,
    rules::{actions, health, signals, verdicts},
};

/// An event's place in the history, counted from 1. "Since" goes by this, never by time.
pub(crate) type Position = u64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    events: Position,
    pub(crate) check_ins: u64,
    /// With tags in lower case.
    pub(crate) goals: Goals,
    /// The north star's newest version, which may have ended.
    newest_version: Version,
    deliverable_since: Position,
    pub(crate) items: BTreeMap<String, Item>,
    pub(crate) latest: Option<Latest>,
    pub(crate) earlier: Earlier,
    /// Each task's last mismatch, while it can still be in the week. Only verification adds to these.
    mismatches: BTreeMap<String, Mismatch>,
    /// The verdicts right after the last submission of the latest check-in, and of the one before.
    verdicts_after_latest: BTreeMap<String, Verdict>,
    verdicts_after_previous: BTreeMap<String, Verdict>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// Counts from 1.
    pub number: u64,
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub began: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mismatch {
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub at: Time,
    pub cleared: bool,
}

/// Every check-in but the latest, folded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Earlier {
    pub values: u64,
    pub verified_values: u64,
    /// The position of the last check-in with a verified value.
    pub last_verified: Position,
    /// The last value sent, with its check-in's position and number.
    pub north_star: Option<(NorthStarValue, Position, u64)>,
    pub kpis: BTreeMap<String, LastKpi>,
    /// The last few readings of the present deliverable, each with its check-in's number.
    pub readings: Vec<(f64, u64)>,
    /// Those that can still be in the week, oldest first.
    pub week: Vec<Activity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastKpi {
    pub slot: KpiSlot,
    pub value: f64,
    /// That of its check-in.
    pub position: Position,
}

impl Summary {
    /// Adds an event that a [`Ledger`](crate::Ledger) has admitted.
    pub fn apply(&mut self, event: &Event) {
        self.events += 1;
        match &event.what {
            What::Goals(goals) => self.declare(goals, event.at),
            What::Adopt { item_ids, tags } => {
                for id in item_ids {
                    let item = self.items.entry(id.clone()).or_insert(Item {
                        adopted: self.events,
                        ..Item::default()
                    });
                    if !tags.is_empty() {
                        item.tags = lower_case(tags);
                    }
                }
            }
            What::Remove { item_ids } | What::Pass { item_ids } => {
                self.items.retain(|id, _| !item_ids.contains(id))
            }
            What::ConfirmRemoval { item_ids } => {
                self.items
                    .iter_mut()
                    .for_each(|(id, item)| item.removal_confirmed |= item_ids.contains(id));
            }
            What::CheckIn(submission) => self.submit(submission, event.at),
            What::Mismatch { task_id } => {
                self.mismatches
                    .retain(|_, earlier| event.at - earlier.at < hours(RULEBOOK.week_hours));
                self.mismatches.insert(
                    task_id.clone(),
                    Mismatch {
                        at: event.at,
                        cleared: false,
                    },
                );
            }
            What::MismatchCleared { task_id } => self
                .mismatches
                .get_mut(task_id)
                .into_iter()
                .for_each(|it| it.cleared = true),
            What::Unknown => {}
        }
    }

    /// Applies the rules as of `now`, which must not be before the last event.
    pub fn assess(&self, now: Time) -> Assessment {
        let signals = signals::read(self, now);
        let trend = health::trend(self);
        let (health, health_reason) = health::decide(self, &signals, trend, now);
        let verdicts: Vec<_> = self
            .items
            .iter()
            .map(|(id, item)| verdicts::judge(id, item, &Evidence::of(self, id, item)))
            .collect();
        let changes = verdicts.iter().map(|verdict| VerdictChange {
            item_id: verdict.item_id.clone(),
            from: self.verdicts_after_previous.get(&verdict.item_id).copied(),
            to: verdict.rule.verdict(),
        });
        Assessment {
            check_in_count: self.check_ins,
            health,
            health_reason,
            trend,
            confidence: health::confidence(self),
            verdict_changes: changes
                .filter(|change| change.from != Some(change.to))
                .collect(),
            actions: actions::list(self, health, &signals, &verdicts),
            holds_until: signals::next_change(self, now),
            open_asks: signals.open_asks,
            signals: signals.all,
            verdicts,
        }
    }

    fn declare(&mut self, goals: &Goals, at: Time) {
        if let Some(next) = &goals.north_star
            && !self
                .goals
                .north_star
                .as_ref()
                .is_some_and(|current| current.same_version(next))
        {
            self.newest_version = Version {
                number: self.newest_version.number + 1,
                began: at,
            };
        }
        if goals.deliverable != self.goals.deliverable {
            self.deliverable_since = self.events;
            self.earlier.readings.clear();
        }
        self.goals = goals.clone();
        self.goals
            .kpis
            .iter_mut()
            .for_each(|kpi| kpi.tags = lower_case(&kpi.tags));
    }

    fn submit(&mut self, submission: &Submission, at: Time) {
        let merges = submission
            .mode
            .merges(self.latest.as_ref().map(|latest| latest.day), at);
        let mut latest = match self.latest.take() {
            Some(latest) if merges => latest,
            previous => {
                if let Some(previous) = previous {
                    self.fold(previous);
                }
                self.check_ins += 1;
                self.verdicts_after_previous = std::mem::take(&mut self.verdicts_after_latest);
                Latest::opened_on(Day::of(at))
            }
        };
        latest.merge(submission, at, self);
        self.latest = Some(latest);
        self.earlier
            .week
            .retain(|activity| at - activity.at < hours(RULEBOOK.week_hours));
        let verdict = |id, item| verdicts::rule(&Evidence::of(self, id, item)).verdict();
        self.verdicts_after_latest = self
            .items
            .iter()
            .map(|(id, item)| (id.clone(), verdict(id, item)))
            .collect();
    }

    fn fold(&mut self, check_in: Latest) {
        let reading = check_in.reading(self);
        let earlier = &mut self.earlier;
        let (values, verified) = check_in.values();
        earlier.values += values;
        earlier.verified_values += verified;
        if verified > 0 {
            earlier.last_verified = check_in.position;
        }
        if let Some(value) = check_in.north_star {
            earlier.north_star = Some((value, check_in.position, self.check_ins));
        }
        if let Some(reading) = reading {
            earlier.readings.push((reading, self.check_ins));
            earlier.readings.drain(
                ..earlier
                    .readings
                    .len()
                    .saturating_sub(RULEBOOK.progress_readings as usize),
            );
        }
        let mut kpis = Vec::new();
        for (key, reported) in &check_in.kpis.block {
            let slot = earlier
                .kpis
                .get(key)
                .map_or(earlier.kpis.len() as KpiSlot, |last| last.slot);
            earlier.kpis.insert(
                key.clone(),
                LastKpi {
                    slot,
                    value: reported.value,
                    position: check_in.position,
                },
            );
            kpis.push((slot, reported.value));
        }
        for (id, item) in &mut self.items {
            let (tally, used) = item.tally_with(id, &check_in);
            item.tally = tally;
            if used {
                item.north_star_in_use = check_in.north_star.or(item.north_star_in_use);
                item.kpis_in_use.extend(kpis.iter().copied());
            }
        }
        earlier.week.push(check_in.activity);
    }

    /// The north star's version, when one is declared.
    pub(crate) fn version(&self) -> Option<Version> {
        self.goals.north_star.as_ref().map(|_| self.newest_version)
    }

    pub(crate) fn gauge(&self) -> Option<&Gauge> {
        self.goals.deliverable.as_ref()?.gauge.as_ref()
    }

    /// Keeps a north-star value only when it belongs to the current version.
    pub(crate) fn current(&self, value: Option<NorthStarValue>) -> Option<NorthStarValue> {
        let number = self.version()?.number;
        value.filter(|value| value.version == Some(number))
    }

    /// The current version's value in the latest check-in.
    pub(crate) fn north_star_in_latest(&self) -> Option<NorthStarValue> {
        self.current(self.latest.as_ref()?.north_star)
    }

    /// The current version's last value, in whichever check-in.
    pub(crate) fn last_north_star(&self) -> Option<NorthStarValue> {
        self.north_star_in_latest()
            .or_else(|| self.current(self.earlier.north_star.map(|(value, ..)| value)))
    }

    /// How many values were ever reported, and how many of them are verified.
    pub(crate) fn values(&self) -> (u64, u64) {
        let (values, verified) = self.latest.as_ref().map_or((0, 0), Latest::values);
        (
            self.earlier.values + values,
            self.earlier.verified_values + verified,
        )
    }

    /// The mismatches of the week before `now`.
    pub(crate) fn mismatches(&self, now: Time) -> impl Iterator<Item = &Mismatch> {
        self.mismatches
            .values()
            .filter(move |mismatch| now - mismatch.at < hours(RULEBOOK.week_hours))
    }

    /// The check-ins of the week before `now`, oldest first.
    pub(crate) fn week(&self, now: Time) -> impl DoubleEndedIterator<Item = &Activity> {
        let all = self
            .earlier
            .week
            .iter()
            .chain(self.latest.as_ref().map(|latest| &latest.activity));
        all.filter(move |activity| now - activity.at < hours(RULEBOOK.week_hours))
    }
}

fn lower_case(tags: &[String]) -> Vec<String> {
    tags.iter().map(|tag| tag.to_lowercase()).collect()
}
