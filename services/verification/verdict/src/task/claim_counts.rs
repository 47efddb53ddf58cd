//! How many claims of each kind a task has had, and whether it takes another.

use super::{
    model::Task,
    refusal::{MAX_AUTOMATIC_CLAIMS, MAX_CLAIMS, MAX_UNFIT_CLAIMS, Refusal},
};
use crate::claim::Claim;

/// Each of a task's claims is in one count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClaimCounts {
    /// The agent said "done".
    pub said: usize,
    /// A hook made the claim.
    pub automatic: usize,
    /// The agent said "done", and the claim was unfit to be checked.
    pub unfit: usize,
}

impl Task {
    pub fn claim_counts(&self) -> ClaimCounts {
        let mut counts = ClaimCounts::default();
        for verification in &self.verifications {
            if verification.claim.automatic {
                counts.automatic += 1;
            } else if verification.unfit.is_some() {
                counts.unfit += 1;
            } else {
                counts.said += 1;
            }
        }
        counts
    }
}

impl ClaimCounts {
    /// Whether a hook has claimed the task, and nothing else has.
    pub fn is_only_automatic(self) -> bool {
        self.automatic > 0 && self.said == 0 && self.unfit == 0
    }

    pub fn has_room_for_automatic(self) -> bool {
        self.automatic < MAX_AUTOMATIC_CLAIMS
    }

    pub(super) fn check_room(self, claim: &Claim) -> Result<(), Refusal> {
        if claim.automatic {
            if !self.has_room_for_automatic() {
                return Err(Refusal::TooManyAutomaticClaims);
            }
        } else if self.said >= MAX_CLAIMS {
            return Err(Refusal::TooManyClaims);
        } else if self.unfit >= MAX_UNFIT_CLAIMS {
            return Err(Refusal::TooManyUnfitClaims);
        }
        Ok(())
    }
}
