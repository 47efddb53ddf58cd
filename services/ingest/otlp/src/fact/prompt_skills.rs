//! The skills that Claude Code used for one prompt.
//!
//! The event for a skill's activation may hide its name, which the following requests then show.
//! Events are placed by their number in the session.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Id, State, id::ShortId, keep_first, keep_least, skill_use};
use crate::{Count, name::Name};

const MAX_ACTIVATIONS: usize = 64;
const MAX_NAMES: usize = 32;
const MAX_REQUESTS_PER_NAME: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PromptSkills {
    activations: BTreeSet<(u64, Option<Name>)>,
    /// The requests that named each skill, by their place and their id.
    requests: BTreeMap<Name, BTreeSet<(u64, Option<ShortId>)>>,
    /// The places at which requests asked for a skill. A request is logged when its response
    /// ends, which may be after that skill was activated, and it still names the skill before.
    asked: BTreeSet<(u64, ShortId)>,
}

impl PromptSkills {
    pub fn activation(place: u64, name: Option<Name>) -> State {
        State::PromptSkills(PromptSkills {
            activations: BTreeSet::from([(place, name)]),
            ..PromptSkills::default()
        })
    }

    pub fn request(place: u64, id: Option<Id>, name: Name) -> State {
        let request = (place, id.map(Id::short));
        State::PromptSkills(PromptSkills {
            requests: BTreeMap::from([(name, BTreeSet::from([request]))]),
            ..PromptSkills::default()
        })
    }

    pub fn asked_by(place: u64, request: Id) -> State {
        State::PromptSkills(PromptSkills {
            asked: BTreeSet::from([(place, request.short())]),
            ..PromptSkills::default()
        })
    }

    pub(super) fn merge(&mut self, other: PromptSkills) {
        keep_least(&mut self.activations, other.activations, MAX_ACTIVATIONS);
        for (name, places) in other.requests {
            let known = self.requests.entry(name).or_default();
            keep_least(known, places, MAX_REQUESTS_PER_NAME);
        }
        keep_first(&mut self.requests, MAX_NAMES);
        keep_least(&mut self.asked, other.asked, MAX_ACTIVATIONS);
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        let shown = self.shown();
        let mut counts = Vec::new();
        let mut previous = None;
        let mut activations = self.activations.iter().peekable();
        while let Some((start, stated)) = activations.next() {
            let end = activations.peek().map_or(u64::MAX, |(next, _)| *next);
            let following = shown.range(*start..end).map(|(_, name)| *name);

            // A subagent that is still running goes on naming the previous skill.
            let first = following.min_by_key(|name| Some(*name) == previous);
            let name = stated.as_ref().or(first);
            counts.push(skill_use(name));
            previous = name.or(previous);
        }
        counts
    }

    /// The names that requests show, each at the earliest place that is known of its request.
    fn shown(&self) -> BTreeMap<u64, &Name> {
        let mut shown = BTreeMap::new();
        for (name, requests) in &self.requests {
            for (logged, id) in requests {
                let asked = self.asked.iter().find(|(_, asker)| Some(*asker) == *id);
                let place = asked.map_or(*logged, |(asked, _)| *asked.min(logged));
                shown.insert(place, name);
            }
        }
        shown
    }
}
