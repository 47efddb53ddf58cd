//! What is remembered about one adopted item.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    earlier::{KpiSlot, LastKpi},
    latest::{LatestCheckIn, NorthStarValue},
    position::Position,
};
use crate::event::{Day, ItemReport, Thumb};

/// An adoption, with the evidence of every check-in but the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    /// The position of the event that adopted the item.
    pub adopted: Position,
    /// The item's tags, in lower case.
    pub tags: Vec<String>,
    pub removal_confirmed: bool,
    pub tally: Tally,
    /// The north star's latest value among the check-ins that used the item.
    pub north_star_in_use: Option<NorthStarValue>,
    /// Each KPI's latest value among the check-ins that used the item. Every KPI is kept, because
    /// later goals or tags can relate any of them to the item.
    pub kpis_in_use: BTreeMap<KpiSlot, f64>,
}

/// What the check-ins since an item's adoption have said about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// The check-ins that used the item.
    pub used: u64,
    /// The days on which those check-ins were opened.
    pub days: u64,
    /// The last of those days.
    pub last_day: Option<Day>,
    /// The check-ins in a row, back from the last, that did not use the item.
    pub idle: u64,
    pub successes: u64,
    pub failures: u64,
    pub minutes_saved: f64,
    /// The check-ins in which the item helped.
    pub helped: u64,
    /// The check-ins that used the item for a single task.
    pub task_scoped: u64,
    /// The latest report carries a thumbs-down.
    pub latest_report_down: bool,
    /// The owner's latest thumb, in whichever report, is up.
    pub thumbs_up: bool,
    /// A report of the item's use was tagged verified.
    pub verified: bool,
}

/// An item's tally with one more check-in counted.
pub(crate) struct UpdatedTally {
    pub tally: Tally,
    /// That check-in used the item.
    pub was_used: bool,
}

impl Item {
    pub fn adopted_at(position: Position) -> Self {
        Item {
            adopted: position,
            ..Item::default()
        }
    }

    /// What the tally would be with `check_in` counted. One from before the adoption adds nothing.
    pub fn tally_with(&self, id: &str, check_in: &LatestCheckIn) -> UpdatedTally {
        let mut tally = self.tally;
        let mut was_used = false;

        if check_in.position >= self.adopted {
            let report = check_in.report_since(id, self.adopted);
            tally.count(report, check_in.day);
            was_used = report.is_some_and(|report| report.used);
        }

        UpdatedTally { tally, was_used }
    }

    /// Counts a check-in that can change no more. `kpis` are its KPI values.
    pub fn fold(&mut self, id: &str, check_in: &LatestCheckIn, kpis: &[LastKpi]) {
        let UpdatedTally { tally, was_used } = self.tally_with(id, check_in);
        self.tally = tally;

        if was_used {
            self.north_star_in_use = check_in.north_star.or(self.north_star_in_use);
            self.kpis_in_use
                .extend(kpis.iter().map(|kpi| (kpi.slot, kpi.value)));
        }
    }
}

impl Tally {
    /// Counts one check-in, which may have no report on the item.
    fn count(&mut self, report: Option<&ItemReport>, day: Day) {
        if let Some(report) = report {
            self.count_thumb(report.thumb);
        }

        match report {
            Some(report) if report.used => self.count_use(report, day),
            _ => self.idle += 1,
        }
    }

    fn count_thumb(&mut self, thumb: Option<Thumb>) {
        self.latest_report_down = thumb == Some(Thumb::Down);
        if let Some(thumb) = thumb {
            self.thumbs_up = thumb == Thumb::Up;
        }
    }

    fn count_use(&mut self, report: &ItemReport, day: Day) {
        self.used += 1;
        self.idle = 0;
        if self.last_day != Some(day) {
            self.last_day = Some(day);
            self.days += 1;
        }

        // A report with only one of the two outcomes has the rest of its uses as the other.
        let rest = |given: u64| report.uses.unwrap_or(0).saturating_sub(given);
        self.successes += report.successes.or(report.failures.map(rest)).unwrap_or(0);
        self.failures += report.failures.or(report.successes.map(rest)).unwrap_or(0);

        self.minutes_saved += report.minutes_saved;
        self.helped += u64::from(report.helped);
        self.task_scoped += u64::from(report.task_scoped);
        self.verified |= report.verified;
    }
}
