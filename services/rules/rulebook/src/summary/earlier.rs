//! What is remembered of the check-ins before the latest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    latest::{Activity, LatestCheckIn, NorthStarValue, ValueCount},
    position::Position,
};
use crate::thresholds::RULEBOOK;

/// Every check-in but the latest, folded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EarlierCheckIns {
    pub values: ValueCount,
    /// The position of the last check-in with a verified value.
    pub last_verified: Position,
    pub north_star: Option<LastNorthStar>,
    /// Each KPI's last value, by key.
    pub kpis: BTreeMap<String, LastKpi>,
    /// The last few readings of the present deliverable, oldest first.
    pub readings: Vec<Reading>,
    /// The check-ins that can still be in the week, oldest first.
    pub week: Vec<Activity>,
}

/// The last north-star value that was sent, of whichever version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastNorthStar {
    pub value: NorthStarValue,
    pub check_in_position: Position,
    pub check_in_number: u64,
}

/// The last value that was sent for a KPI.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastKpi {
    pub slot: KpiSlot,
    pub value: f64,
    pub check_in_position: Position,
}

/// A number that stands for a KPI's key, so that each item need not repeat the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct KpiSlot(u32);

/// How far along one check-in said that the deliverable was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub pct: f64,
    pub check_in_number: u64,
}

impl EarlierCheckIns {
    /// Counts a check-in's values, and keeps its north-star value as the last.
    pub fn add_values(&mut self, check_in: &LatestCheckIn, check_in_number: u64) {
        let values = check_in.value_count();
        self.values += values;
        if values.verified > 0 {
            self.last_verified = check_in.position;
        }

        if let Some(value) = check_in.north_star {
            self.north_star = Some(LastNorthStar {
                value,
                check_in_position: check_in.position,
                check_in_number,
            });
        }
    }

    /// Adds a reading, and forgets those that no rule can look back to.
    pub fn add_reading(&mut self, reading: Reading) {
        self.readings.push(reading);

        let kept = RULEBOOK.progress_readings as usize;
        let excess = self.readings.len().saturating_sub(kept);
        self.readings.drain(..excess);
    }

    /// Keeps a check-in's KPI values as the last ones, and returns them.
    pub fn add_kpis(&mut self, check_in: &LatestCheckIn) -> Vec<LastKpi> {
        let mut added = Vec::new();
        for (key, reported) in &check_in.kpis.block {
            let kpi = LastKpi {
                slot: self.slot_for(key),
                value: reported.value,
                check_in_position: check_in.position,
            };
            self.kpis.insert(key.clone(), kpi);
            added.push(kpi);
        }
        added
    }

    /// The key's slot, or the next free one. No key is ever forgotten, so no slot is reused.
    fn slot_for(&self, key: &str) -> KpiSlot {
        match self.kpis.get(key) {
            Some(known) => known.slot,
            None => KpiSlot(self.kpis.len() as u32),
        }
    }
}
