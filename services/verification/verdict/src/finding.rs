//! What a verifier found, and the verdict of that one finding.

use serde::{Deserialize, Serialize};

use crate::{
    policy::Scalar,
    time::Time,
    verdict::{Authority, Verdict},
};

/// Whoever posted a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verifier {
    pub id: String,
    pub authority: Authority,
    /// Where the verifier runs. Rail 3 compares it with the claim's boundary.
    pub boundary: Option<String>,
    /// The sandbox that kept a runner's check apart from the runner itself.
    pub isolation: Option<String>,
}

/// What a verifier reports about one obligation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub obligation_id: String,
    pub said: Said,
    pub observed: Option<Scalar>,
    pub detail: Option<String>,
    /// What the check has shown, for the receipt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// A test failed without the change, and passed with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proved: bool,
    pub evidence: Vec<Evidence>,
}

/// The conclusion of a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Outcome(Outcome),
    /// A runner found no test to run.
    NothingToRun,
    /// A model's opinion.
    Judgment {
        model: String,
        stance: Stance,
        calibrated: bool,
        /// The evidence in which the model's quotes were really found.
        cited: Vec<String>,
    },
}

/// Whether an obligation is met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Holds,
    Violated,
    Inconclusive,
    /// It does not hold, for a reason that contradicts no assert.
    Unmet,
    /// The check found something that a person must weigh.
    NeedsPerson,
}

/// How a model says that the evidence bears on the claim.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Supports,
    Conflicts,
    Unknown,
}

/// A piece of evidence, without its content, which is stored apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub id: String,
    pub r#type: String,
    pub origin: String,
    /// The digest of what was received, in hex.
    pub sha256: String,
    /// The sender gave no digest, or this one.
    pub digest_matches: bool,
    /// The source can change, so the evidence counts only if it was observed since the claim.
    pub changeable: bool,
    pub observed_at: Time,
    /// Only people may read its content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sealed: bool,
}

/// A report as it is recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub verifier: Verifier,
    pub at: Time,
    pub report: Report,
    /// What the report shows. This is decided once, on arrival.
    pub ground: Ground,
}

/// The row of the findings table that matched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    NoEvidence,
    DigestMismatch,
    StaleEvidence,
    NoBaseline,
    NothingToRun,
    Inconclusive,
    /// What was observed is not what the agent asserted.
    Contradiction,
    Violated,
    Holds,
    /// The verifier says that the obligation holds, but lacks the authority to pass it.
    BelowFloor,
    Unmet,
    NeedsPerson,
    #[serde(untagged)]
    Model(Route),
}

/// What becomes of a model's judgment. None of these is a pass.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    UnknownUncited,
    UncalibratedModelNeedsReview,
    UnknownModelReported,
    CitedConflictException,
    HighConsequenceSupportNeedsHuman,
    CitedSupportNeedsReview,
}

impl Finding {
    pub fn verdict(&self) -> Verdict {
        match self.ground {
            Ground::Contradiction => Verdict::Mismatch,
            Ground::Violated | Ground::Unmet | Ground::Model(Route::CitedConflictException) => {
                Verdict::Fail
            }
            Ground::NothingToRun => Verdict::NotRun,
            // The authority is checked again here, so that no stored record can pass on one that we
            // do not trust.
            Ground::Holds if self.verifier.authority.is_trusted() => Verdict::Pass,
            Ground::Holds
            | Ground::BelowFloor
            | Ground::Inconclusive
            | Ground::NeedsPerson
            | Ground::NoEvidence
            | Ground::DigestMismatch
            | Ground::StaleEvidence
            | Ground::NoBaseline
            | Ground::Model(_) => Verdict::Unknown,
        }
    }
}
