//! A history as the rules see it. Free text is left behind, so that none can reach a reason or an action.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub type Time = chrono::DateTime<chrono::Utc>;

/// A UTC day, counted from the epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Day(i64);

impl Day {
    pub fn of(time: Time) -> Self {
        Day(time.timestamp().div_euclid(86_400))
    }

    pub fn start(self) -> Time {
        Time::from_timestamp(self.0 * 86_400, 0).unwrap_or_default()
    }

    pub fn next(self) -> Self {
        Day(self.0 + 1)
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.start().date_naive().fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Time,
    pub what: What,
}

#[derive(Clone, Debug)]
pub enum What {
    Goals(Goals),
    Adopt {
        item_ids: Vec<String>,
        tags: Vec<String>,
    },
    Remove {
        item_ids: Vec<String>,
    },
    /// Declined, or not relevant. It ends an adoption as a removal does, but needs none.
    Pass {
        item_ids: Vec<String>,
    },
    CheckIn(Box<Submission>),
    ConfirmRemoval {
        item_ids: Vec<String>,
    },
    /// Verification contradicted the agent. A missing task id is the empty one.
    Mismatch {
        task_id: String,
    },
    MismatchCleared {
        task_id: String,
    },
    /// A kind of event that a later version wrote. It keeps its place in the history and changes nothing.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Goals {
    pub north_star: Option<Metric>,
    pub kpis: Vec<Metric>,
    pub deliverable: Option<Deliverable>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub key: String,
    /// Only ever compared.
    pub definition: String,
    pub baseline: f64,
    pub direction: Direction,
    pub tags: Vec<String>,
}

impl Metric {
    /// Whether declaring `next` in this north star's place continues its version.
    pub(crate) fn same_version(&self, next: &Metric) -> bool {
        self.key == next.key && self.definition == next.definition
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Direction {
    #[default]
    Up,
    Down,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deliverable {
    /// Only ever compared.
    pub name: String,
    pub gauge: Option<Gauge>,
}

/// The metric that shows a deliverable's progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    pub kpi_key: String,
    pub baseline: f64,
    pub target: f64,
}

/// One submission of a check-in. An empty `kpis` or `items` was not sent.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub mode: Mode,
    pub north_star: Option<Reported<f64>>,
    pub kpis: BTreeMap<String, Reported<f64>>,
    pub releases: Option<Reported<Releases>>,
    pub work: Option<Reported<Work>>,
    pub blockers: Option<Reported<Blockers>>,
    /// Indexed by [`Risk`].
    pub risks: [Option<Reported<RiskReport>>; 4],
    pub progress_pct: Option<f64>,
    pub items: Vec<ItemReport>,
    /// Attempted and succeeded. No rule reads these, but a warning does.
    pub tasks: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Auto,
    New,
    Merge,
}

impl Mode {
    /// Whether a submission at `at` joins the latest check-in, which was opened on `latest`.
    pub fn merges(self, latest: Option<Day>, at: Time) -> bool {
        match self {
            Mode::Auto => latest == Some(Day::of(at)),
            Mode::New => false,
            Mode::Merge => latest.is_some(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reported<T> {
    pub value: T,
    pub backing: Backing,
}

impl<T> Reported<T> {
    pub fn verified(&self) -> bool {
        self.backing == Backing::Verified
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Backing {
    SelfReported,
    /// Tagged verified, but with no source. It counts as self-reported.
    Unsourced,
    Verified,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Releases {
    pub shipped: u64,
    pub verified_live: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub build: u64,
    pub distribution: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blockers {
    pub cleared: u64,
    pub open_now: u64,
    pub asks_listed: u64,
    pub oldest_ask_hours: Option<f64>,
    pub total_wait_hours: Option<f64>,
}

impl Blockers {
    pub(crate) fn open(&self) -> u64 {
        self.open_now.max(self.asks_listed)
    }
}

/// The four blocks that count risk events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Risk {
    Corrections,
    Interruptions,
    Claims,
    Incidents,
}

impl Risk {
    pub const ALL: [Risk; 4] = [
        Risk::Corrections,
        Risk::Interruptions,
        Risk::Claims,
        Risk::Incidents,
    ];

    /// The check-in's field.
    pub fn block(self) -> &'static str {
        ["owner_corrections", "interruptions", "claims", "incidents"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RiskReport {
    pub events: u64,
    /// The total that the events are a part of, where the block has one.
    pub out_of: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ItemReport {
    pub item_id: String,
    pub used: bool,
    pub uses: Option<u64>,
    pub successes: Option<u64>,
    pub failures: Option<u64>,
    pub minutes_saved: f64,
    pub helped: bool,
    pub task_scoped: bool,
    pub thumb: Option<Thumb>,
    pub verified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Thumb {
    Up,
    Down,
}
