//! What the rules answer.

use serde::{Deserialize, Serialize};

use crate::event::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub check_in_count: u64,
    pub health: Health,
    pub health_reason: String,
    pub trend: Trend,
    pub confidence: Confidence,
    pub signals: Vec<Signal>,
    pub verdicts: Vec<ItemVerdict>,
    pub verdict_changes: Vec<VerdictChange>,
    pub actions: Vec<Action>,
    pub open_asks: u64,
    /// With no new event, no status changes before this time.
    pub holds_until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    NoSignal,
    AtRisk,
    Recovering,
    Stalled,
    OnTrack,
    NeedsAttention,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trend {
    Improving,
    Flat,
    Worsening,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confidence {
    Verified,
    PartlyVerified,
    Unverified,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub id: SignalId,
    pub status: Status,
    pub value: Option<f64>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Good,
    Warn,
    Bad,
    Unknown,
}

/// The twelve signals, in the order in which an assessment lists them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SignalId {
    NorthStarFresh,
    DefinitionStable,
    EvidenceConfidence,
    LiveVerifiedShipRate,
    DistributionBuildRatio,
    OwnerBlockerDwell,
    RepeatCorrections,
    Interruptions,
    UnsupportedClaims,
    BoundaryIncidents,
    DeliverableProgress,
    NorthStarTrend,
}

impl SignalId {
    const NAMES: [(&str, &str); 12] = [
        ("north_star_fresh", "North star is fresh"),
        ("definition_stable", "North star keeps its definition"),
        ("evidence_confidence", "Values are backed by evidence"),
        ("live_verified_ship_rate", "Releases are tried live"),
        (
            "distribution_build_ratio",
            "Distribution keeps up with building",
        ),
        ("owner_blocker_dwell", "Waiting on the owner"),
        ("repeat_corrections", "Corrections that had to be repeated"),
        ("interruptions", "Interrupted work"),
        ("unsupported_claims", "Unsupported claims"),
        ("boundary_incidents", "Boundary incidents"),
        ("deliverable_progress", "Deliverable is moving"),
        ("north_star_trend", "North star against its baseline"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn label(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn is_risk(self) -> bool {
        matches!(
            self,
            Self::RepeatCorrections
                | Self::Interruptions
                | Self::UnsupportedClaims
                | Self::BoundaryIncidents
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ItemVerdict {
    pub item_id: String,
    pub rule: Rule,
    pub reason: String,
    pub missing: Vec<String>,
    pub removal_confirmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    OwnerDown,
    Unused,
    Failing,
    KpiRegressed,
    TaskScoped,
    Proven,
    Promising,
    OneOff,
    TooEarly,
    Mixed,
}

impl Rule {
    pub fn verdict(self) -> Verdict {
        match self {
            Rule::OwnerDown | Rule::Unused | Rule::Failing | Rule::KpiRegressed => {
                Verdict::PendingRemoval
            }
            Rule::TaskScoped | Rule::OneOff => Verdict::Temporary,
            Rule::Proven => Verdict::Permanent,
            Rule::Promising => Verdict::Promising,
            Rule::TooEarly => Verdict::Trial,
            Rule::Mixed => Verdict::Unproven,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Permanent,
    Promising,
    Temporary,
    Trial,
    Unproven,
    PendingRemoval,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Verdict::Permanent => "Permanent: keep it",
            Verdict::Promising => "Promising, not yet proven",
            Verdict::Temporary => "Temporary: for the task at hand",
            Verdict::Trial => "On trial",
            Verdict::Unproven => "Unproven",
            Verdict::PendingRemoval => "Pending removal",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct VerdictChange {
    pub item_id: String,
    pub from: Option<Verdict>,
    pub to: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub code: &'static str,
    pub text: String,
    pub item_id: Option<String>,
}
