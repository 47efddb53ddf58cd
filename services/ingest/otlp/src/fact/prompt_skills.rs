//! The skills that Claude Code used for one prompt.
//!
//! The event for a skill's activation may hide its name, which the following requests then show.
//! Events are placed by their number in the session.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{State, keep_least, skill_use};
use crate::{Count, name::Name};

const MAX_ACTIVATIONS: usize = 64;
const MAX_NAMES: usize = 32;
const MAX_REQUESTS_PER_NAME: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PromptSkills {
    activations: BTreeSet<(u64, Option<Name>)>,
    /// The places of the requests that named each skill.
    requests: BTreeMap<Name, BTreeSet<u64>>,
}

impl PromptSkills {
    pub fn activation(place: u64, name: Option<Name>) -> State {
        State::PromptSkills(PromptSkills {
            activations: BTreeSet::from([(place, name)]),
            ..PromptSkills::default()
        })
    }

    pub fn request(place: u64, name: Name) -> State {
        State::PromptSkills(PromptSkills {
            requests: BTreeMap::from([(name, BTreeSet::from([place]))]),
            ..PromptSkills::default()
        })
    }

    pub(super) fn merge(&mut self, other: PromptSkills) {
        keep_least(&mut self.activations, other.activations, MAX_ACTIVATIONS);
        for (name, places) in other.requests {
            let known = self.requests.entry(name).or_default();
            keep_least(known, places, MAX_REQUESTS_PER_NAME);
        }
        while self.requests.len() > MAX_NAMES {
            self.requests.pop_last();
        }
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        let mut counts = Vec::new();
        let mut previous = None;
        let mut activations = self.activations.iter().peekable();
        while let Some((place, stated)) = activations.next() {
            let end = activations.peek().map_or(u64::MAX, |(next, _)| *next);
            let shown = || self.shown_between(*place, end, previous);
            let name = stated.as_ref().or_else(shown);
            counts.push(skill_use(name));
            previous = name.or(previous);
        }
        counts
    }

    /// The first name that a request shows between two places. The previous skill's comes last,
    /// since a request that began under it may be logged after the next activation.
    fn shown_between(&self, start: u64, end: u64, previous: Option<&Name>) -> Option<&Name> {
        let shown = self.requests.iter().filter_map(|(name, places)| {
            let first = places.range(start..end).next()?;
            Some((Some(name) == previous, first, name))
        });
        shown.min().map(|(_, _, name)| name)
    }
}
