//! An agent's claim that its work is done.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{policy::Scalar, time::Time};

/// What an agent says when it hands in its work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub at: Time,
    pub commit: Option<String>,
    /// The agent's account of its work, which is never evidence.
    pub summary: Option<String>,
    /// Where the work was done, on the claimant's own word.
    pub boundary: Option<String>,
    /// What the agent asserts of each obligation, by the obligation's id.
    pub asserts: BTreeMap<String, Scalar>,
    /// The name under which the attempt takes part in a comparison.
    pub candidate: Option<String>,
    pub cost_usd: Option<f64>,
    /// Why no test can show the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unproved: Option<String>,
    /// A hook made the claim, and nobody said "done".
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// The digest of the git bundle that came with the claim, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_sha256: Option<String>,
}

impl Claim {
    /// Whether the claim asserts anything of this obligation, other than that it does not hold.
    pub(crate) fn affirms(&self, obligation_id: &str) -> bool {
        self.asserts
            .get(obligation_id)
            .is_some_and(|asserted| asserted.truth() != Some(false))
    }
}
