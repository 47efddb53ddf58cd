//! Merges an export's facts into the stored ones, and works out what that changes. No I/O.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;
use muster_otlp::{Count, Fact, FactId};

use super::totals::{Change, DayTotals};
use crate::ids::AgentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FactKey {
    pub agent: AgentId,
    pub id: FactId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayKey {
    pub agent: AgentId,
    pub day: NaiveDate,
}

impl DayKey {
    pub fn new(agent: AgentId, day: NaiveDate) -> Self {
        DayKey { agent, day }
    }
}

/// A fact in its stored form.
pub struct EncodedFact {
    pub key: FactKey,
    pub body: Vec<u8>,
}

/// A fact that was received before.
pub struct StoredFact {
    pub body: Vec<u8>,
    /// If it was not, storing it again keeps it for longer, which a session in use needs.
    pub received_today: bool,
}

/// What an export changes.
#[derive(Default)]
pub struct Merged {
    pub new_facts: Vec<EncodedFact>,
    pub changed_facts: Vec<EncodedFact>,
    counts: BTreeMap<DayKey, Vec<(Count, Change)>>,
    /// The canonical name of each spelling met so far, since one takes long to work out.
    model_names: HashMap<String, String>,
}

impl Merged {
    /// `stored` has those of `sent` that were received before.
    pub fn new(sent: BTreeMap<FactKey, Fact>, stored: &HashMap<FactKey, StoredFact>) -> Self {
        let mut merged = Merged::default();
        for (key, fact) in sent {
            match stored.get(&key) {
                Some(stored) => merged.update(key, stored, fact),
                None => merged.insert(key, &fact),
            }
        }
        merged
    }

    fn insert(&mut self, key: FactKey, fact: &Fact) {
        self.note_counts(key.agent, fact, Change::Add);
        self.new_facts.push(EncodedFact {
            key,
            body: fact.to_bytes(),
        });
    }

    fn update(&mut self, key: FactKey, stored: &StoredFact, sent: Fact) {
        // A later version stored a fact that cannot be read here, and has counted it.
        let Some(before) = Fact::from_bytes(&stored.body) else {
            return;
        };

        let mut after = before.clone();
        after.merge(sent);
        if after != before {
            self.note_counts(key.agent, &before, Change::TakeBack);
            self.note_counts(key.agent, &after, Change::Add);
        } else if stored.received_today {
            return;
        }

        self.changed_facts.push(EncodedFact {
            key,
            body: after.to_bytes(),
        });
    }

    fn note_counts(&mut self, agent: AgentId, fact: &Fact, change: Change) {
        for (day, mut count) in fact.counts() {
            if let Count::Request(request) = &mut count {
                let spelling = request.model.clone();
                let canonical = self
                    .model_names
                    .entry(spelling)
                    .or_insert_with_key(|spelling| muster_models::canonical(spelling));
                request.model.clone_from(canonical);
            }

            let counts = self.counts.entry(DayKey { agent, day }).or_default();
            counts.push((count, change));
        }
    }

    /// The days whose totals may change.
    pub fn days(&self) -> Vec<DayKey> {
        self.counts.keys().copied().collect()
    }

    /// Applies the counts of some of the days to their stored totals, and returns those that
    /// change.
    pub fn apply_to(
        &self,
        days: &[DayKey],
        mut stored: BTreeMap<DayKey, DayTotals>,
    ) -> Vec<ChangedDay> {
        let mut changed = Vec::new();

        for &key in days {
            let before = stored.remove(&key).unwrap_or_default();
            let mut after = before.clone();
            for (count, change) in &self.counts[&key] {
                after.count(count, *change);
            }

            if after != before {
                changed.push(ChangedDay { key, before, after });
            }
        }
        changed
    }
}

pub struct ChangedDay {
    pub key: DayKey,
    pub before: DayTotals,
    pub after: DayTotals,
}
