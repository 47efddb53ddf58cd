//! One claim, and the fold of its findings into a verdict.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    check::Check,
    claim::Claim,
    finding::{Evidence, Finding},
    policy::{Kind, Policy},
    time::Time,
    unfit::Unfit,
    verdict::{Authority, State, Verdict},
};

/// The most broken attempts that one verification keeps on record.
const MAX_BROKEN_ATTEMPTS: usize = 200;

/// One claim, with all that was found about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    pub id: String,
    pub claim: Claim,
    pub deadline: Time,
    /// The verification takes no more findings.
    pub closed: bool,
    pub findings: Vec<Finding>,
    pub history: Option<History>,
    /// Why there will be no history.
    pub history_problem: Option<String>,
    pub broken_attempts: Vec<BrokenAttempt>,
    /// A judge's job has been queued, which happens once.
    pub judge_called: bool,
    /// The re-hashing of all evidence that was made before a PASS.
    pub integrity: Option<Integrity>,
    /// Why the claim could not be checked, where that is the agent's to repair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfit: Option<Unfit>,
    /// An earlier receipt, of any task, that found fault with the files which have passed here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubted_by: Option<String>,
}

/// What a runner read in its own clone, from the baseline to the claimed commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The git tree of the claimed commit, which is the same for the same files.
    pub tree: String,
    /// The address, in lower case, of everyone who is named in these commits or ever was in one of
    /// their patches.
    pub authors: BTreeSet<String>,
    pub diff: Option<Evidence>,
    /// The commit from which the change was read, if that is not the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
}

/// An attempt at a job that was tried again. It is on the record, but bears on no verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BrokenAttempt {
    /// Which of the job's attempts this was, counted from 1.
    #[serde(default)]
    pub attempt: i32,
    /// The obligation that was being checked, or `None` for reading the history.
    pub obligation_id: Option<String>,
    pub detail: Option<String>,
    pub verifier_id: String,
    pub at: Time,
}

/// The result of hashing the stored evidence again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Integrity {
    pub pieces_rehashed: usize,
    pub intact: bool,
}

/// The verdict.
impl Verification {
    /// Each obligation's result, in the policy's order.
    pub fn checks<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = Check<'a>> {
        policy
            .obligations
            .iter()
            .map(|obligation| Check::fold(obligation, &self.findings, self.unanswered()))
    }

    /// The strictest verdict of the checks. A pass also needs proof that the evidence is intact.
    pub fn verdict(&self, policy: &Policy) -> Verdict {
        let is_intact = self.integrity.is_some_and(|proof| proof.intact);

        match self.verdict_of_checks(policy) {
            Verdict::Pass if !is_intact => Verdict::Unknown,
            verdict => verdict,
        }
    }

    pub fn state(&self, policy: &Policy) -> State {
        if self.unfit.is_some() {
            return State::Returned;
        }
        let waits_for_person = !self.waits_for_machine(policy);
        self.verdict(policy).state(waits_for_person)
    }

    /// Whether it counts toward the task's limits: the agent said "done", and could be checked.
    pub fn spends_claim(&self) -> bool {
        !self.claim.automatic && self.unfit.is_none()
    }

    /// The verdict before the proof that a pass needs. Reading the history counts as a check.
    pub(crate) fn verdict_of_checks(&self, policy: &Policy) -> Verdict {
        let verdict = Verdict::fold(self.checks(policy).map(|check| check.verdict));

        if self.awaits_history(policy) {
            Verdict::fold([verdict, self.unanswered()])
        } else if self.history_problem.is_some() {
            Verdict::fold([verdict, Verdict::Unknown])
        } else {
            verdict
        }
    }

    /// The verdict on something that nobody has looked at.
    fn unanswered(&self) -> Verdict {
        if self.closed {
            Verdict::NotRun
        } else {
            Verdict::Pending
        }
    }
}

/// What is still to come.
impl Verification {
    /// Whether a runner or an external verifier has yet to report.
    pub fn waits_for_machine(&self, policy: &Policy) -> bool {
        self.awaits_history_or_check(policy, |check| {
            check.verdict == Verdict::Pending && !check.obligation.kind.needs_person()
        })
    }

    /// Whether a runner has yet to report.
    pub fn awaits_runner(&self, policy: &Policy) -> bool {
        self.awaits_history_or_check(policy, |check| {
            check.obligation.kind.is_job() && check.findings.is_empty()
        })
    }

    /// Whether a runner has yet to read the history, or to find that it cannot.
    pub fn awaits_history(&self, policy: &Policy) -> bool {
        self.lacks_history(policy) && self.history_problem.is_none()
    }

    /// Whether it is time for a judge: the runner is done, and there is something to show or
    /// nothing more to come.
    pub fn awaits_judge(&self, policy: &Policy) -> bool {
        if self.closed || self.judge_called || self.awaits_runner(policy) {
            return false;
        }

        let needs_judgment = self
            .checks(policy)
            .any(|check| check.obligation.kind == Kind::Judgment && check.findings.is_empty());
        let has_evidence = self.citable().next().is_some();

        needs_judgment && (has_evidence || !self.waits_for_machine(policy))
    }

    /// Whether it is unknown who wrote the change. Until it is known, no `holds` can be trusted.
    pub(crate) fn lacks_history(&self, policy: &Policy) -> bool {
        policy.has_repo && self.history.is_none()
    }

    fn awaits_history_or_check(&self, policy: &Policy, is_awaited: fn(Check<'_>) -> bool) -> bool {
        if self.closed {
            return false;
        }
        self.awaits_history(policy) || self.checks(policy).any(is_awaited)
    }
}

/// The history and the evidence.
impl Verification {
    /// Whether any of these addresses is that of an author of the change, which is rail 2.
    pub fn written_by(&self, emails: &[String]) -> bool {
        let Some(history) = &self.history else {
            return false;
        };

        emails
            .iter()
            .any(|email| history.authors.contains(&email.to_lowercase()))
    }

    /// Records broken attempts. One that is reported again is recorded once.
    pub fn record_broken(&mut self, attempts: impl IntoIterator<Item = BrokenAttempt>) {
        for attempt in attempts {
            let is_recorded = self.broken_attempts.iter().any(|recorded| {
                recorded.attempt == attempt.attempt
                    && recorded.obligation_id == attempt.obligation_id
            });
            if !is_recorded {
                self.broken_attempts.push(attempt);
            }
        }

        self.broken_attempts.truncate(MAX_BROKEN_ATTEMPTS);
    }

    /// The evidence that a model may cite, which is never what a model supplied.
    pub fn citable(&self) -> impl Iterator<Item = &Evidence> {
        let from_others = self
            .findings
            .iter()
            .filter(|finding| finding.verifier.authority != Authority::Semantic)
            .flat_map(|finding| &finding.report.evidence);

        self.diff()
            .into_iter()
            .chain(from_others)
            .filter(|piece| piece.digest_matches && !piece.sealed)
    }

    /// Whether the evidence with this digest is for people alone.
    pub fn is_sealed(&self, sha256: &str) -> bool {
        let mut pieces = self
            .findings
            .iter()
            .flat_map(|finding| &finding.report.evidence);
        pieces.any(|piece| piece.sealed && piece.sha256 == sha256)
    }

    /// The digest of every piece of evidence, each once.
    pub fn digests(&self) -> BTreeSet<&str> {
        self.findings
            .iter()
            .flat_map(|finding| &finding.report.evidence)
            .chain(self.diff())
            .map(|piece| piece.sha256.as_str())
            .collect()
    }

    /// The git tree of the claimed commit, once a runner has read it.
    pub fn tree(&self) -> Option<&str> {
        Some(&self.history.as_ref()?.tree)
    }

    fn diff(&self) -> Option<&Evidence> {
        self.history.as_ref()?.diff.as_ref()
    }
}
