//! Decides whether an event may join a history, and how it merges. Storing needs nothing else from the rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    CAPS,
    event::{Day, Event, Submission, Time, What},
    text::quoted_list,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(with = "chrono::serde::ts_microseconds_option")]
    last_at: Option<Time>,
    /// Both count on the day of `last_at`.
    events_that_day: usize,
    check_ins_that_day: usize,
    pub(crate) latest: Option<LatestCheckIn>,
    adopted: BTreeMap<String, Adoption>,
    reported_kpis: BTreeSet<String>,
    pub(crate) declared: Declared,
    /// The tasks with a mismatch that is not cleared.
    mismatches: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LatestCheckIn {
    number: u64,
    pub day: Day,
    pub item_ids: BTreeSet<String>,
    pub kpi_keys: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declared {
    /// Its key.
    pub north_star: Option<String>,
    pub deliverable: bool,
    kpi_tags: BTreeSet<String>,
    /// Includes the key that the deliverable is read from.
    pub kpi_keys: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adoption {
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub since: Time,
    pub tags: Vec<String>,
    pub removal_confirmed: bool,
    /// The latest check-in has a report on it that was sent since the adoption.
    pub(crate) reported: bool,
}

/// The check-in that a submission went into.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// Counts from 1.
    pub number: u64,
    pub day: Day,
    pub merged: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("is before the event that it follows, at {0:?}")]
    OutOfOrder(Time),
    #[error("would make {0} adopted items, and an agent may have {max}; remove some first", max = CAPS.adopted_items)]
    TooManyItems(usize),
    #[error("would make {0} KPI keys in this agent's history, and it may use {max}; reuse a key", max = CAPS.kpi_keys)]
    TooManyKpis(usize),
    #[error("would open more than {} check-ins in one UTC day; merge into the latest instead", CAPS.check_ins_a_day)]
    TooManyCheckIns,
    #[error("would make more than {} events in one UTC day", CAPS.events_a_day)]
    TooManyEvents,
    #[error("names items that are not adopted: {0}")]
    NotAdopted(String),
}

impl Refusal {
    /// The field at fault, as the event's kind and the name within it. Either may be empty.
    pub fn field(&self) -> (&'static str, &'static str) {
        match self {
            Refusal::OutOfOrder(_) => ("", "at"),
            Refusal::TooManyItems(_) => ("items", "item_ids"),
            Refusal::TooManyKpis(_) => ("check_in", "kpis"),
            Refusal::TooManyCheckIns => ("check_in", "mode"),
            Refusal::TooManyEvents => ("", ""),
            Refusal::NotAdopted(_) => ("removal_confirmed", "item_ids"),
        }
    }
}

impl Ledger {
    pub fn last_at(&self) -> Option<Time> {
        self.last_at
    }

    pub fn adopted(&self) -> &BTreeMap<String, Adoption> {
        &self.adopted
    }

    pub fn north_star_key(&self) -> Option<&str> {
        self.declared.north_star.as_deref()
    }

    /// Those of the declared KPIs and the adopted items.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.declared
            .kpi_tags
            .iter()
            .chain(self.adopted.values().flat_map(|item| &item.tags))
            .map(String::as_str)
    }

    pub fn has_mismatch(&self) -> bool {
        !self.mismatches.is_empty()
    }

    /// The number of the check-in that a submission would go into.
    pub fn check_in_for(&self, submission: &Submission, at: Time) -> u64 {
        self.latest.as_ref().map_or(0, |latest| latest.number)
            + u64::from(self.merge_target(submission, at).is_none())
    }

    /// Checks a new event and records it. A refusal changes nothing.
    pub fn admit(&mut self, event: &Event) -> Result<Option<Placement>, Refusal> {
        self.check(event)?;
        Ok(self.record(event))
    }

    fn check(&self, event: &Event) -> Result<(), Refusal> {
        if let Some(last) = self.last_at.filter(|last| event.at < *last) {
            return Err(Refusal::OutOfOrder(last));
        }
        let same_day = self.last_at.map(Day::of) == Some(Day::of(event.at));
        // An agent that has spent its day's events must not be able to keep its owner or a verifier out of its history.
        let by_agent = !matches!(
            event.what,
            What::ConfirmRemoval { .. } | What::Mismatch { .. } | What::MismatchCleared { .. }
        );
        if by_agent && same_day && self.events_that_day >= CAPS.events_a_day {
            return Err(Refusal::TooManyEvents);
        }
        match &event.what {
            What::Adopt { item_ids, .. } => {
                match self.adopted.len() + self.not_adopted(item_ids).len() {
                    total if total > CAPS.adopted_items => Err(Refusal::TooManyItems(total)),
                    _ => Ok(()),
                }
            }
            What::ConfirmRemoval { item_ids } => match self.not_adopted(item_ids) {
                strangers if strangers.is_empty() => Ok(()),
                strangers => Err(Refusal::NotAdopted(quoted_list(
                    strangers.into_iter().take(3),
                ))),
            },
            What::CheckIn(submission) => {
                let opens = self.merge_target(submission, event.at).is_none();
                let new_keys = submission
                    .kpis
                    .keys()
                    .filter(|key| !self.reported_kpis.contains(*key))
                    .count();
                match self.reported_kpis.len() + new_keys {
                    _ if opens && same_day && self.check_ins_that_day >= CAPS.check_ins_a_day => {
                        Err(Refusal::TooManyCheckIns)
                    }
                    total if total > CAPS.kpi_keys => Err(Refusal::TooManyKpis(total)),
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Records an event that is already part of the history, whatever today's caps would say of it.
    pub fn record(&mut self, event: &Event) -> Option<Placement> {
        if self.last_at.replace(event.at).map(Day::of) != Some(Day::of(event.at)) {
            (self.events_that_day, self.check_ins_that_day) = (0, 0);
        }
        self.events_that_day += 1;
        match &event.what {
            What::CheckIn(submission) => return Some(self.submit(submission, event.at)),
            What::Goals(goals) => {
                let gauge = goals
                    .deliverable
                    .iter()
                    .filter_map(|deliverable| deliverable.gauge.as_ref());
                let keys = goals
                    .kpis
                    .iter()
                    .map(|kpi| &kpi.key)
                    .chain(gauge.map(|gauge| &gauge.kpi_key));
                self.declared = Declared {
                    north_star: goals.north_star.as_ref().map(|metric| metric.key.clone()),
                    deliverable: goals.deliverable.is_some(),
                    kpi_keys: keys.cloned().collect(),
                    kpi_tags: goals.kpis.iter().flat_map(|kpi| kpi.tags.clone()).collect(),
                };
            }
            What::Adopt { item_ids, tags } => {
                for id in item_ids {
                    let new = Adoption {
                        since: event.at,
                        tags: Vec::new(),
                        removal_confirmed: false,
                        reported: false,
                    };
                    let adoption = self.adopted.entry(id.clone()).or_insert(new);
                    if !tags.is_empty() {
                        adoption.tags.clone_from(tags);
                    }
                }
            }
            What::Remove { item_ids } | What::Pass { item_ids } => {
                self.adopted.retain(|id, _| !item_ids.contains(id))
            }
            What::ConfirmRemoval { item_ids } => {
                self.adopted
                    .iter_mut()
                    .for_each(|(id, adoption)| adoption.removal_confirmed |= item_ids.contains(id));
            }
            What::Mismatch { task_id } => drop(self.mismatches.insert(task_id.clone())),
            What::MismatchCleared { task_id } => drop(self.mismatches.remove(task_id)),
            What::Unknown => {}
        }
        None
    }

    fn submit(&mut self, submission: &Submission, at: Time) -> Placement {
        let merged = self.merge_target(submission, at).is_some();
        let latest = self.latest.get_or_insert_default();
        if !merged {
            *latest = LatestCheckIn {
                number: latest.number + 1,
                day: Day::of(at),
                ..LatestCheckIn::default()
            };
            self.check_ins_that_day += 1;
        }
        if !merged || !submission.items.is_empty() {
            latest.item_ids = submission
                .items
                .iter()
                .map(|report| report.item_id.clone())
                .collect();
            self.adopted
                .iter_mut()
                .for_each(|(id, adoption)| adoption.reported = latest.item_ids.contains(id));
        }
        if !submission.kpis.is_empty() {
            latest.kpi_keys = submission.kpis.keys().cloned().collect();
            self.reported_kpis.extend(submission.kpis.keys().cloned());
        }
        Placement {
            number: latest.number,
            day: latest.day,
            merged,
        }
    }

    /// The check-in that a submission would merge into.
    pub(crate) fn merge_target(&self, submission: &Submission, at: Time) -> Option<&LatestCheckIn> {
        self.latest
            .as_ref()
            .filter(|latest| submission.mode.merges(Some(latest.day), at))
    }

    pub(crate) fn not_adopted<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a String>,
    ) -> BTreeSet<&'a String> {
        ids.into_iter()
            .filter(|id| !self.adopted.contains_key(*id))
            .collect()
    }
}
