//! The verdict of one finding.

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use crate::{Authority, Claim, Obligation, Scalar, Time, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verifier {
    pub id: String,
    pub authority: Authority,
    pub boundary: Option<String>,
    /// What kept a runner's check from the runner.
    pub isolation: Option<String>,
}

/// What a verifier reports about one obligation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub obligation_id: String,
    pub said: Said,
    pub observed: Option<Scalar>,
    pub detail: Option<String>,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Outcome(Outcome),
    NothingToRun,
    /// `cited` lists the evidence in which its quotes were really found.
    Judgment {
        model: String,
        stance: Stance,
        calibrated: bool,
        cited: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Holds,
    Violated,
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Supports,
    Conflicts,
    Unknown,
}

/// All but the content, which is stored apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub id: String,
    pub r#type: String,
    pub origin: String,
    /// Of what was received, in hex.
    pub sha256: String,
    /// The sender gave no digest, or this one.
    pub digest_matches: bool,
    pub changeable: bool,
    pub observed_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub verifier: Verifier,
    pub at: Time,
    pub report: Report,
    /// Decided once, on arrival.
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
    Contradiction,
    Violated,
    Holds,
    BelowFloor,
    #[serde(untagged)]
    Model(Route),
}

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
            Ground::Violated | Ground::Model(Route::CitedConflictException) => Verdict::Fail,
            Ground::NothingToRun => Verdict::NotRun,
            // Checked again here, so that no stored record can pass on an authority that we do not trust.
            Ground::Holds if self.verifier.authority.is_trusted() => Verdict::Pass,
            _ => Verdict::Unknown,
        }
    }
}

/// All that a report is weighed against.
pub(crate) struct Setting<'a> {
    pub obligation: &'a Obligation,
    pub claim: &'a Claim,
    pub has_baseline: bool,
    pub high_consequence: bool,
}

impl Setting<'_> {
    /// The first row that matches.
    pub fn ground(&self, report: &Report, authority: Authority) -> Ground {
        let outcome = match &report.said {
            Said::Judgment {
                stance,
                calibrated,
                cited,
                ..
            } => {
                return Ground::Model(self.route(*stance, *calibrated, !cited.is_empty()));
            }
            Said::NothingToRun => None,
            Said::Outcome(outcome) => Some(*outcome),
        };
        match outcome {
            _ if report.evidence.is_empty() => Ground::NoEvidence,
            _ if report.evidence.iter().any(|piece| !piece.digest_matches) => {
                Ground::DigestMismatch
            }
            _ if report.evidence.iter().any(|piece| self.is_stale(piece)) => Ground::StaleEvidence,
            _ if self.obligation.before_and_after && !self.has_baseline => Ground::NoBaseline,
            None => Ground::NothingToRun,
            Some(Outcome::Inconclusive) => Ground::Inconclusive,
            Some(outcome) if authority.is_trusted() && self.contradicts(outcome, report) => {
                Ground::Contradiction
            }
            Some(Outcome::Violated) => Ground::Violated,
            Some(Outcome::Holds) if authority.can_pass(self.obligation.floor) => Ground::Holds,
            Some(Outcome::Holds) => Ground::BelowFloor,
        }
    }

    fn route(&self, stance: Stance, calibrated: bool, cited: bool) -> Route {
        match stance {
            _ if !cited => Route::UnknownUncited,
            _ if !calibrated => Route::UncalibratedModelNeedsReview,
            Stance::Unknown => Route::UnknownModelReported,
            Stance::Conflicts => Route::CitedConflictException,
            Stance::Supports if self.high_consequence => Route::HighConsequenceSupportNeedsHuman,
            Stance::Supports => Route::CitedSupportNeedsReview,
        }
    }

    fn is_stale(&self, piece: &Evidence) -> bool {
        // A time given in whole seconds may lie anywhere in that second.
        let whole_seconds = piece.observed_at.timestamp_subsec_nanos() == 0;
        piece.changeable
            && piece.observed_at
                < if whole_seconds {
                    self.claim.at.trunc_subsecs(0)
                } else {
                    self.claim.at
                }
    }

    fn contradicts(&self, outcome: Outcome, report: &Report) -> bool {
        let Some(asserted) = self.claim.asserts.get(&self.obligation.id) else {
            return false;
        };
        if let Some(holds) = asserted.truth() {
            return holds && outcome == Outcome::Violated;
        }
        match (asserted, &report.observed) {
            (_, None | Some(Scalar::Bool(_))) => false,
            // As text, so that version 1.10 is not version 1.1.
            (Scalar::Text(said), Some(Scalar::Text(seen))) => said.trim() != seen.trim(),
            (_, Some(observed)) => match (asserted.number(), observed.number()) {
                (Some(said), Some(seen)) => {
                    let off_by = if self.obligation.lower_bound {
                        said - seen
                    } else {
                        (said - seen).abs()
                    };
                    off_by > self.obligation.tolerance + 1e-9
                }
                (None, _) => true,
                // The verifier gave words, and no number to hold against the agent's.
                (Some(_), None) => false,
            },
        }
    }
}
