//! The last sign that the agent is alive.

use serde::{Deserialize, Serialize};

use super::Summary;
use crate::event::Time;

/// The last signs of life that are no check-ins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastSeen {
    #[serde(with = "chrono::serde::ts_microseconds_option")]
    pub in_telemetry: Option<Time>,
    #[serde(with = "chrono::serde::ts_microseconds_option")]
    pub in_verified_task: Option<Time>,
}

#[derive(Clone, Copy)]
pub(crate) enum SignOfLife {
    VerifiedTask,
    Telemetry,
    CheckIn,
}

impl Summary {
    pub(crate) fn last_sign_of_life(&self) -> Option<(SignOfLife, Time)> {
        let check_in = self.latest.as_ref().map(|latest| latest.activity.at);
        let verified_task = self.last_seen.in_verified_task;
        let verified_task = verified_task.filter(|_| self.goals.declares_verified_tasks());

        let signs = [
            (SignOfLife::VerifiedTask, verified_task),
            (SignOfLife::Telemetry, self.last_seen.in_telemetry),
            (SignOfLife::CheckIn, check_in),
        ];
        signs
            .into_iter()
            .filter_map(|(sign, at)| Some((sign, at?)))
            .max_by_key(|(_, at)| *at)
    }

    /// Whether the history holds an observation.
    pub(crate) fn is_observed(&self) -> bool {
        self.last_seen.in_telemetry.is_some()
    }

    /// Whether the agent has never checked in, and is set up to be assessed without doing so.
    pub(crate) fn is_only_observed(&self) -> bool {
        if self.latest.is_some() {
            return false;
        }

        self.is_observed()
            || self.goals.declares_verified_tasks()
            || self.items.values().any(|item| item.observed_only)
    }
}
