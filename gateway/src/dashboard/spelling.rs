//! The API's spelling of each enum that the pages show or put in a link.

use muster_proto::{
    rules::v1::{Direction, Health, HealthConfidence, HealthTrend, SignalStatus, Verdict},
    verification::v1::{CheckVerdict, Decision, Standing},
};

pub trait Spelling: Copy {
    /// The value as the API spells it. An unspecified value is empty.
    fn spelling(self) -> &'static str;
}

impl Spelling for Health {
    fn spelling(self) -> &'static str {
        match self {
            Health::Unspecified => "",
            Health::NoSignal => "no_signal",
            Health::AtRisk => "at_risk",
            Health::Recovering => "recovering",
            Health::Stalled => "stalled",
            Health::OnTrack => "on_track",
            Health::NeedsAttention => "needs_attention",
        }
    }
}

impl Spelling for HealthTrend {
    fn spelling(self) -> &'static str {
        match self {
            HealthTrend::Unspecified => "",
            HealthTrend::Improving => "improving",
            HealthTrend::Flat => "flat",
            HealthTrend::Worsening => "worsening",
        }
    }
}

impl Spelling for HealthConfidence {
    fn spelling(self) -> &'static str {
        match self {
            HealthConfidence::Unspecified => "",
            HealthConfidence::Verified => "verified",
            HealthConfidence::PartlyVerified => "partly_verified",
            HealthConfidence::Unverified => "unverified",
        }
    }
}

impl Spelling for SignalStatus {
    fn spelling(self) -> &'static str {
        match self {
            SignalStatus::Unspecified => "",
            SignalStatus::Good => "good",
            SignalStatus::Warn => "warn",
            SignalStatus::Bad => "bad",
            SignalStatus::Unknown => "unknown",
        }
    }
}

impl Spelling for Verdict {
    fn spelling(self) -> &'static str {
        match self {
            Verdict::Unspecified => "",
            Verdict::Permanent => "permanent",
            Verdict::Promising => "promising",
            Verdict::Temporary => "temporary",
            Verdict::Trial => "trial",
            Verdict::Unproven => "unproven",
            Verdict::PendingRemoval => "pending_removal",
        }
    }
}

impl Spelling for Direction {
    fn spelling(self) -> &'static str {
        match self {
            Direction::Unspecified => "",
            Direction::Up => "up",
            Direction::Down => "down",
        }
    }
}

impl Spelling for Standing {
    fn spelling(self) -> &'static str {
        match self {
            Standing::Unspecified => "",
            Standing::Open => "open",
            Standing::Verified => "verified",
            Standing::Returned => "returned",
            Standing::NeedsDecision => "needs_decision",
            Standing::NotChecked => "not_checked",
            Standing::Accepted => "accepted",
            Standing::Rejected => "rejected",
            Standing::Cancelled => "cancelled",
        }
    }
}

impl Spelling for CheckVerdict {
    fn spelling(self) -> &'static str {
        match self {
            CheckVerdict::Unspecified => "",
            CheckVerdict::Mismatch => "MISMATCH",
            CheckVerdict::Fail => "FAIL",
            CheckVerdict::Unknown => "UNKNOWN",
            CheckVerdict::NotRun => "NOT_RUN",
            CheckVerdict::Pending => "PENDING",
            CheckVerdict::Pass => "PASS",
        }
    }
}

impl Spelling for Decision {
    fn spelling(self) -> &'static str {
        match self {
            Decision::Unspecified => "",
            Decision::Accept => "accept",
            Decision::Reject => "reject",
            Decision::Cancel => "cancel",
            Decision::DismissMismatch => "dismiss_mismatch",
        }
    }
}
