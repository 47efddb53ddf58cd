//! The six verdicts, the four states, and who may carry a check to a pass.

use serde::{Deserialize, Serialize};

/// The result of a finding, a check or a verification. The strictest is ordered first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// The agent asserted something that a trusted verifier contradicts.
    Mismatch,
    /// The obligation is not met.
    Fail,
    /// A verifier looked, but that settles nothing.
    Unknown,
    /// Nothing was checked.
    NotRun,
    /// A finding may yet come.
    Pending,
    /// The obligation is met.
    Pass,
}

impl Verdict {
    /// The strictest of the verdicts. Having none is never a pass.
    pub fn fold(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
        verdicts.into_iter().min().unwrap_or(Verdict::NotRun)
    }

    /// The verdict's state. `waits_for_person` matters only while it is pending.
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
        matches!(self, Verdict::Mismatch | Verdict::Fail)
    }
}

/// A verdict, reduced to who must act next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Verified,
    Returned,
    NeedsDecision,
    NotChecked,
}

/// The kind of verifier behind a finding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authority {
    /// A runner.
    Deterministic,
    /// A person.
    Human,
    /// A model.
    Semantic,
    /// A third party.
    Imported,
    /// An authority that a later version recorded. It never passes.
    #[serde(other)]
    Unknown,
}

impl Authority {
    /// Whether this authority can pass a check or contradict a claim.
    pub fn is_trusted(self) -> bool {
        matches!(self, Authority::Deterministic | Authority::Human)
    }

    /// Whether this authority can pass an obligation with the given floor.
    pub fn can_pass(self, floor: Authority) -> bool {
        match self {
            Authority::Deterministic => true,
            Authority::Human => floor == Authority::Human,
            Authority::Semantic | Authority::Imported | Authority::Unknown => false,
        }
    }

    /// How far the evidence that this authority sends stands from the claimant.
    pub fn independence(self) -> &'static str {
        match self {
            Authority::Deterministic => "runner",
            Authority::Human => "person",
            Authority::Semantic => "model",
            Authority::Imported | Authority::Unknown => "third_party",
        }
    }
}
