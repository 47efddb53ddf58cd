//! What to do about a result. Agents obey this, so it holds no verifier's text.

use crate::{Check, Ground, Kind, Policy, Route, Standing, State, Task, Verdict};

const WAIT_FOR_PERSON: &str = "A person must look: they can post a finding, or decide the task.";

impl Check<'_> {
    pub fn next_action(&self) -> String {
        let kind = self.obligation.kind;
        let Some(finding) = self.deciding else {
            return match self.verdict {
                Verdict::Pending if kind.needs_person() => "Wait for a person to post a finding.",
                Verdict::Pending if kind.is_job() => "Wait for a runner to check it.",
                Verdict::Pending => "Wait for the external verifier to post a finding.",
                _ => "Nothing looked at it in time. See that its verifier is running, and claim again.",
            }
            .into();
        };
        let unknown = |why: &str| {
            format!("{why} Claim again once that is put right, or ask a person to decide the task.")
        };
        match finding.ground {
            Ground::Holds if self.verdict == Verdict::Pass => "Nothing: it holds.".into(),
            Ground::Contradiction => format!(
                "What you asserted is not what was observed. Tell your owner. {} Assert this obligation again, truthfully: \
                 only a pass with that assert clears the mismatch.",
                repair(kind)
            ),
            Ground::Violated => repair(kind).into(),
            Ground::Model(Route::CitedConflictException) => {
                "A model cited evidence against the claim. Repair that and claim again, or ask a person to overrule it."
                    .into()
            }
            Ground::Model(_) => format!("A model cannot pass a check. {WAIT_FOR_PERSON}"),
            Ground::BelowFloor | Ground::Holds => {
                format!("The verifier's authority is too low to pass it. {WAIT_FOR_PERSON}")
            }
            Ground::NothingToRun => {
                "There was nothing to run. Make sure that the tests exist and are selected, and claim again.".into()
            }
            Ground::NoEvidence => unknown("The finding came with no evidence."),
            Ground::DigestMismatch => unknown("A piece of evidence does not match its digest."),
            Ground::StaleEvidence => unknown("The evidence can change, and was observed before the claim."),
            Ground::Inconclusive => unknown("The check could not tell; `detail` says why."),
            Ground::NoBaseline => "No value was captured before the work, so a person must decide the task.".into(),
        }
    }
}

fn repair(kind: Kind) -> &'static str {
    match kind {
        Kind::Tests => {
            "Make the tests named in `detail` run and pass, without removing or skipping any, then commit and claim again."
        }
        Kind::Command => "Make the command exit with 0, then commit and claim again.",
        Kind::Diff => {
            "Undo your changes to the files named in `detail`, then commit and claim again."
        }
        _ => "Make what is observed meet what is expected, then claim again.",
    }
}

impl Task {
    /// Why the task stands as it does, and what to do next.
    pub fn standing_reason(&self, policy: &Policy) -> &'static str {
        let passed = self
            .latest()
            .is_some_and(|latest| latest.state(policy) == State::Verified);
        match self.standing(policy) {
            Standing::Open if self.agent_id.is_some() => {
                "It is taken. Claim it when the work is done."
            }
            Standing::Open if !self.baseline.pinned && self.baseline.problem.is_some() => {
                "Its baseline could not be captured. Put that right, and POST /api/v1/tasks/{id}/baseline."
            }
            Standing::Open if policy.needs_baseline() && !self.baseline.pinned => {
                "A runner must pin its baseline first."
            }
            Standing::Open => "It is ready to be taken.",
            Standing::Verified => "Every obligation holds.",
            Standing::Returned => "A check failed. Do what its next_action says.",
            Standing::NeedsDecision if passed && self.often_returned(policy) => {
                "It passed, but only after three claims were returned, so a person must decide it."
            }
            Standing::NeedsDecision if passed => {
                "It passed, but a check failed on the very same files before, so a person must decide it."
            }
            Standing::NeedsDecision if self.needs_integrity(policy) => {
                "Every check holds, but the stored evidence is no longer intact. Claim again, or ask a person to decide."
            }
            Standing::NeedsDecision
                if self
                    .latest()
                    .is_some_and(|latest| latest.history_problem.is_some()) =>
            {
                "The commit could not be read. Push one that descends from the baseline, and claim again."
            }
            Standing::NeedsDecision => WAIT_FOR_PERSON,
            Standing::NotChecked if policy.obligations.is_empty() => {
                "It has no obligations, so only a person can decide it."
            }
            Standing::NotChecked if self.deadline().is_some() => "A check has not been made yet.",
            Standing::NotChecked => {
                "A check was never made. Claim again, or ask a person to decide."
            }
            Standing::Accepted => "A person accepted it.",
            Standing::Rejected => "A person rejected it.",
            Standing::Cancelled => "A person cancelled it.",
        }
    }
}
