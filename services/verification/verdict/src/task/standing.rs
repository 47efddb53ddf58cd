//! Where a task stands, given all its verifications and decisions.

use super::model::{Receipt, Standing, Task};
use crate::{
    policy::Policy,
    verdict::{State, Verdict},
    verification::Verification,
};

/// After this many returned claims, a pass may be luck.
const DOUBTFUL_RETURNS: usize = 3;

impl Task {
    /// Where the task stands. A person's decision comes before any verdict.
    pub fn standing(&self, policy: &Policy) -> Standing {
        if let Some(standing) = self.decided_standing() {
            return standing;
        }
        let Some(latest) = self.latest().filter(|_| !self.is_released()) else {
            return Standing::Open;
        };

        match latest.state(policy) {
            State::Verified if self.is_doubtful_pass(policy, latest) => Standing::NeedsDecision,
            State::Verified => Standing::Verified,
            State::Returned => Standing::Returned,
            State::NeedsDecision => Standing::NeedsDecision,
            State::NotChecked => Standing::NotChecked,
        }
    }

    /// The last receipt of an earlier run that failed, on the same files, a check that `later`
    /// passed.
    pub fn disagreement(&self, policy: &Policy, later: &Verification) -> Option<&Receipt> {
        let earlier = self
            .verifications
            .iter()
            .take_while(|earlier| earlier.id != later.id)
            .filter(|earlier| earlier.tree() == later.tree())
            .filter(|earlier| turned_failure_into_pass(policy, earlier, later))
            .last()?;

        self.last_receipt(earlier)
    }

    /// The id of a receipt, of this task or another, that found fault with the files which `later`
    /// has passed.
    pub fn disagrees_with<'a>(
        &'a self,
        policy: &Policy,
        later: &'a Verification,
    ) -> Option<&'a str> {
        match self.disagreement(policy, later) {
            Some(receipt) => Some(&receipt.id),
            None => later.doubted_by.as_deref(),
        }
    }

    /// Whether so many claims were returned that a pass may be luck.
    pub fn is_often_returned(&self, policy: &Policy) -> bool {
        let returned = self
            .verifications
            .iter()
            .filter(|verification| verification.spends_claim())
            .filter(|verification| verification.state(policy) == State::Returned);

        returned.count() >= DOUBTFUL_RETURNS
    }

    fn is_doubtful_pass(&self, policy: &Policy, passed: &Verification) -> bool {
        self.disagrees_with(policy, passed).is_some() || self.is_often_returned(policy)
    }
}

/// Whether a check that should be repeatable failed in `earlier` and passed in `later`.
fn turned_failure_into_pass(policy: &Policy, earlier: &Verification, later: &Verification) -> bool {
    let mut pairs = earlier.checks(policy).zip(later.checks(policy));

    pairs.any(|(before, after)| {
        after.obligation.kind.is_repeatable()
            && before.verdict.is_failure()
            && after.verdict == Verdict::Pass
    })
}
