//! The six verdicts, the four states, and who may carry a check to a pass.

use serde::{Deserialize, Serialize};

/// Ordered strictest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Mismatch,
    Fail,
    Unknown,
    NotRun,
    Pending,
    Pass,
}

impl Verdict {
    /// The strictest wins, and nothing at all is never a pass.
    pub fn fold(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
        verdicts.into_iter().min().unwrap_or(Verdict::NotRun)
    }

    pub fn state(self, waits_for_person: bool) -> State {
        match self {
            Verdict::Pass => State::Verified,
            Verdict::Mismatch | Verdict::Fail => State::Returned,
            Verdict::Unknown => State::NeedsDecision,
            Verdict::Pending if waits_for_person => State::NeedsDecision,
            Verdict::Pending | Verdict::NotRun => State::NotChecked,
        }
    }

    pub fn is_failure(self) -> bool {
        self <= Verdict::Fail
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Verified,
    Returned,
    NeedsDecision,
    NotChecked,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    Deterministic,
    Human,
    Semantic,
    Imported,
    /// One that a later version recorded. It never passes.
    #[serde(other)]
    Unknown,
}

impl Authority {
    /// Only these two can pass a check, or contradict a claim.
    pub fn is_trusted(self) -> bool {
        matches!(self, Authority::Deterministic | Authority::Human)
    }

    pub fn can_pass(self, floor: Authority) -> bool {
        self == Authority::Deterministic || (self == Authority::Human && floor == Authority::Human)
    }

    /// How far the evidence that it sends stands from the claimant.
    pub fn independence(self) -> &'static str {
        match self {
            Authority::Deterministic => "runner",
            Authority::Human => "person",
            Authority::Semantic => "model",
            Authority::Imported | Authority::Unknown => "third_party",
        }
    }
}
