//! What one session of Claude Code sent on one day. Its logs and its spans each hide something.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Id, State, keep_greater, keep_least, skill_use};
use crate::{Count, name::Name};

const MAX_SKILL_SPANS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaudeDay {
    servers: Servers,
    has_logs: bool,
    /// The skills that spans show. They count only without logs, which show them too.
    skill_spans: BTreeSet<([u8; 4], Option<Name>)>,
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

    pub fn skill_span(call: Id, name: Option<Name>) -> State {
        State::ClaudeDay(ClaudeDay {
            skill_spans: BTreeSet::from([(call.short(), name)]),
            ..ClaudeDay::default()
        })
    }

    pub(super) fn merge(&mut self, other: ClaudeDay) {
        keep_greater(&mut self.servers, other.servers);
        self.has_logs |= other.has_logs;
        keep_least(&mut self.skill_spans, other.skill_spans, MAX_SKILL_SPANS);
        if self.has_logs {
            self.skill_spans.clear();
        }
    }

    pub(super) fn counts(&self) -> Vec<Count> {
        let skills = self.skill_spans.iter();
        let mut counts: Vec<_> = skills.map(|(_, name)| skill_use(name.as_ref())).collect();
        if self.servers == Servers::Hidden {
            counts.push(Count::HiddenServer);
        }
        counts
    }
}
