//! What is remembered about one adopted item.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Position,
    latest::{Latest, NorthStarValue},
};
use crate::event::{Day, ItemReport, Thumb};

/// An adoption, with the evidence of every check-in but the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub adopted: Position,
    /// In lower case.
    pub tags: Vec<String>,
    pub removal_confirmed: bool,
    pub tally: Tally,
    /// Each metric's latest value among the check-ins that used the item. Every KPI is kept, because later goals or
    /// tags can relate any of them to it.
    pub north_star_in_use: Option<NorthStarValue>,
    pub kpis_in_use: BTreeMap<KpiSlot, f64>,
}

/// Stands for a KPI's key, so that each item need not repeat the keys.
pub(crate) type KpiSlot = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub used: u64,
    pub days: u64,
    last_day: Option<Day>,
    pub idle: u64,
    pub successes: u64,
    pub failures: u64,
    pub minutes_saved: f64,
    pub helped: u64,
    pub task_scoped: u64,
    pub latest_report_down: bool,
    pub thumbs_up: bool,
    pub verified: bool,
}

impl Item {
    /// The tally with `check_in` counted, and whether that check-in used the item.
    pub fn tally_with(&self, id: &str, check_in: &Latest) -> (Tally, bool) {
        let mut tally = self.tally;
        if check_in.position < self.adopted {
            return (tally, false);
        }
        let reports = if check_in.items.position > self.adopted {
            check_in.items.block.as_slice()
        } else {
            &[]
        };
        let report = reports.iter().find(|report| report.item_id == id);
        if let Some(report) = report {
            tally.latest_report_down = report.thumb == Some(Thumb::Down);
            tally.thumbs_up = report
                .thumb
                .map_or(tally.thumbs_up, |thumb| thumb == Thumb::Up);
        }
        let used = report.filter(|report| report.used);
        match used {
            Some(report) => tally.count_use(report, check_in.day),
            None => tally.idle += 1,
        }
        (tally, used.is_some())
    }
}

impl Tally {
    fn count_use(&mut self, report: &ItemReport, day: Day) {
        self.used += 1;
        self.idle = 0;
        self.days += u64::from(self.last_day.replace(day) != Some(day));
        let rest = |given: u64| report.uses.unwrap_or(0).saturating_sub(given);
        self.successes += report.successes.or(report.failures.map(rest)).unwrap_or(0);
        self.failures += report.failures.or(report.successes.map(rest)).unwrap_or(0);
        self.minutes_saved += report.minutes_saved;
        self.helped += u64::from(report.helped);
        self.task_scoped += u64::from(report.task_scoped);
        self.verified |= report.verified;
    }
}
