//! What is known of one thing, in a form that can be merged.
//!
//! Every field merges by a minimum, a maximum or a union that keeps its least members. Each of
//! those is commutative, associative and idempotent, and so the whole is.

mod call;
mod claude_day;
mod id;
mod prompt_skills;
mod request;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

pub use self::{
    call::{Call, Named},
    claude_day::ClaudeDay,
    id::{FactId, Id},
    prompt_skills::PromptSkills,
    request::Requests,
};
use crate::{Count, Outcome, name::Name};

/// The first byte of a stored fact. The rest is postcard, which goes by the order of fields and
/// variants: a variant may be added at the end, and any other change needs a new version.
const VERSION: u8 = 1;

/// All that the records so far have said of one thing.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    /// The day of the earliest record.
    day: NaiveDate,
    state: State,
}

/// Of two different variants, the later holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum State {
    Session,
    Call(Call),
    Requests(Requests),
    /// One use of a skill, whose name may be hidden.
    Skill(Option<Name>),
    PromptSkills(PromptSkills),
    ClaudeDay(ClaudeDay),
    /// A request that a span inside this one reports too. It holds over [`State::Requests`].
    Repeated,
}

impl Fact {
    pub(crate) fn new(day: NaiveDate, state: State) -> Fact {
        Fact { day, state }
    }

    /// Adds what other records say of the same thing. Neither order nor repetition matters.
    pub fn merge(&mut self, other: Fact) {
        self.day = self.day.min(other.day);
        match (&mut self.state, other.state) {
            (State::Call(ours), State::Call(theirs)) => ours.merge(theirs),
            (State::Requests(ours), State::Requests(theirs)) => ours.merge(theirs),
            (State::PromptSkills(ours), State::PromptSkills(theirs)) => ours.merge(theirs),
            (State::ClaudeDay(ours), State::ClaudeDay(theirs)) => ours.merge(theirs),
            (ours, theirs) => keep_greater(ours, theirs),
        }
    }

    /// What the fact adds to the totals. A merge may change this.
    pub fn counts(&self) -> Vec<(NaiveDate, Count)> {
        let counts = match &self.state {
            State::Session => vec![Count::Session],
            State::Call(call) => Vec::from_iter(call.count()),
            State::Requests(requests) => requests.counts(),
            State::Skill(name) => vec![skill_use(name.as_ref())],
            State::PromptSkills(skills) => skills.counts(),
            State::ClaudeDay(day) => day.counts(),
            State::Repeated => Vec::new(),
        };
        counts.into_iter().map(|count| (self.day, count)).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = (VERSION, self.day.num_days_from_ce(), &self.state);
        // Postcard fails only on a sequence of unknown length, and a fact has none.
        postcard::to_stdvec(&stored).unwrap_or_default()
    }

    /// Returns `None` for a fact that a later version stored in a form that is unknown here.
    pub fn from_bytes(bytes: &[u8]) -> Option<Fact> {
        let stored = bytes.strip_prefix(&[VERSION])?;
        let ((days, state), rest) = postcard::take_from_bytes(stored).ok()?;
        let day = NaiveDate::from_num_days_from_ce_opt(days)?;
        rest.is_empty().then_some(Fact { day, state })
    }
}

fn skill_use(name: Option<&Name>) -> Count {
    match name {
        Some(name) => Count::Call {
            name: name.as_str().to_owned(),
            outcome: Outcome::Unknown,
        },
        None => Count::HiddenSkill,
    }
}

fn keep_greater<T: Ord>(ours: &mut T, theirs: T) {
    if theirs > *ours {
        *ours = theirs;
    }
}

/// The union of two sets, cut to its `limit` least members.
fn keep_least<T: Ord>(ours: &mut BTreeSet<T>, theirs: BTreeSet<T>, limit: usize) {
    ours.extend(theirs);
    while ours.len() > limit {
        ours.pop_last();
    }
}

/// Cuts a map to the `limit` entries with the least keys.
fn keep_first<K: Ord, V>(map: &mut BTreeMap<K, V>, limit: usize) {
    while map.len() > limit {
        map.pop_last();
    }
}
