//! How long an item has gone without use, as far as telemetry bears on that.

use serde::{Deserialize, Serialize};

use super::usage::DayUse;

/// Counts that run over the agent's days in their order. Only a closed day is counted for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Streaks {
    /// The active days after the last day of use. The latest check-in is left out.
    pub active_days: u64,
    /// The active days after the day of the latest check-in, into which a use can still be merged.
    active_days_after_latest: u64,
    /// The check-ins opened after the last day of observed use, if there is one.
    pub check_ins_after_observed: Option<u64>,
}

/// One of the agent's days, as it bears on one item.
pub(crate) struct ItemDay {
    pub used: DayUse,
    pub is_active: bool,
    pub check_ins: u64,
    /// The latest check-in was opened on an earlier day.
    pub is_after_latest: bool,
}

impl Streaks {
    pub fn count(&mut self, day: &ItemDay) {
        if day.used.is_used() {
            self.active_days = 0;
        } else if day.is_active {
            self.active_days += 1;
        }
        if day.is_active && day.is_after_latest {
            self.active_days_after_latest += 1;
        }

        if day.used.is_observed() {
            self.check_ins_after_observed = Some(0);
        } else if let Some(check_ins) = &mut self.check_ins_after_observed {
            *check_ins += day.check_ins;
        }
    }

    /// Counts the latest check-in, as if the next one were about to open.
    pub fn count_latest(&mut self, was_used: bool) {
        if was_used {
            self.active_days = self.active_days.min(self.active_days_after_latest);
        }
        self.active_days_after_latest = 0;
    }
}
