//! What one session of Claude Code sent on one day. Its logs and its spans each hide something.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Id, State, id::ShortId, keep_first, keep_greater, skill_use};
use crate::{Count, name::Name};

const MAX_SKILL_SPANS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaudeDay {
    servers: Servers,
    has_logs: bool,
    /// The skills that spans show. They count only without logs, which show them too.
    skill_spans: BTreeMap<ShortId, SkillCall>,
}

/// One span of the call may name the skill, and another shows that it was loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct SkillCall {
    name: Option<Name>,
    loaded: bool,
}

/// The later variant holds. None says how many calls there were, since they may be about moods.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Servers {
    #[default]
    NoneHidden,
    Hidden,
    NamedBySpans,
}

impl ClaudeDay {
    pub fn log() -> State {
        State::ClaudeDay(ClaudeDay {
            has_logs: true,
            ..ClaudeDay::default()
        })
    }

    pub fn hidden_server() -> State {
        State::ClaudeDay(ClaudeDay {
            servers: Servers::Hidden,
            ..ClaudeDay::default()
        })
    }

    pub fn span() -> State {
        State::ClaudeDay(ClaudeDay {
            servers: Servers::NamedBySpans,
            ..ClaudeDay::default()
        })
    }

    pub fn skill_span(call: Id, name: Option<Name>, loaded: bool) -> State {
        State::ClaudeDay(ClaudeDay {
            skill_spans: BTreeMap::from([(call.short(), SkillCall { name, loaded })]),
            ..ClaudeDay::default()
        })
    }

    pub(super) fn merge(&mut self, other: ClaudeDay) {
        keep_greater(&mut self.servers, other.servers);
        self.has_logs |= other.has_logs;
        for (call, theirs) in other.skill_spans {
            let ours = self.skill_spans.entry(call).or_default();
            keep_greater(&mut ours.name, theirs.name);
            ours.loaded |= theirs.loaded;
        }
        keep_first(&mut self.skill_spans, MAX_SKILL_SPANS);
        if self.has_logs {
            self.skill_spans.clear();
        }
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        let loaded = self.skill_spans.values().filter(|call| call.loaded);
        let mut counts: Vec<_> = loaded.map(|call| skill_use(call.name.as_ref())).collect();
        if self.servers == Servers::Hidden {
            counts.push(Count::HiddenServer);
        }
        counts
    }
}
