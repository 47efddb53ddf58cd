//! One claim, and the fold of its findings into a verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Authority, Evidence, Finding, Obligation, Policy, Scalar, State, Time, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub at: Time,
    pub commit: Option<String>,
    pub summary: Option<String>,
    /// The claimant's own word.
    pub boundary: Option<String>,
    pub asserts: BTreeMap<String, Scalar>,
    pub candidate: Option<String>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    pub id: String,
    pub claim: Claim,
    pub deadline: Time,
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
}

/// What a runner read in its own clone, from the baseline to the claimed commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub tree: String,
    /// Everyone who is named in these commits, or ever was in one of their patches. In lower case.
    pub authors: BTreeSet<String>,
    pub diff: Option<Evidence>,
}

/// An attempt that was tried again. It is on the record, and is not folded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BrokenAttempt {
    /// Which of the job's attempts it was, from 1.
    #[serde(default)]
    pub attempt: i32,
    /// `None` for reading the history.
    pub obligation_id: Option<String>,
    pub detail: Option<String>,
    pub verifier_id: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Integrity {
    pub pieces_rehashed: usize,
    pub intact: bool,
}

/// One obligation's result.
pub struct Check<'a> {
    pub obligation: &'a Obligation,
    pub verdict: Verdict,
    /// The finding that gave the verdict.
    pub deciding: Option<&'a Finding>,
    pub findings: Vec<&'a Finding>,
}

impl Check<'_> {
    pub fn state(&self) -> State {
        self.verdict.state(self.obligation.kind.needs_person())
    }
}

impl Verification {
    pub fn checks<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = Check<'a>> {
        policy
            .obligations
            .iter()
            .map(|obligation| self.check(obligation))
    }

    fn check<'a>(&'a self, obligation: &'a Obligation) -> Check<'a> {
        let findings: Vec<_> = self
            .findings
            .iter()
            .filter(|finding| finding.report.obligation_id == obligation.id)
            .collect();
        let settles = |finding: &&Finding| {
            let authority = finding.verifier.authority;
            let conclusive = finding.verdict() == Verdict::Pass || finding.verdict().is_failure();
            authority == Authority::Human && authority.can_pass(obligation.floor) && conclusive
        };
        let settled = findings.iter().rposition(settles).unwrap_or(0);
        let stands = |(index, finding): &(usize, &&Finding)| {
            *index >= settled
                || !matches!(
                    finding.verifier.authority,
                    Authority::Semantic | Authority::Imported
                )
        };
        // Of equally strict findings, the latest.
        let standing = findings
            .iter()
            .enumerate()
            .filter(stands)
            .map(|(_, finding)| *finding);
        let deciding = standing.rev().min_by_key(|finding| finding.verdict());
        Check {
            obligation,
            verdict: deciding.map_or(self.unanswered(), Finding::verdict),
            deciding,
            findings,
        }
    }

    fn unanswered(&self) -> Verdict {
        if self.closed {
            Verdict::NotRun
        } else {
            Verdict::Pending
        }
    }

    /// The verdict before the proof that a PASS needs.
    pub(crate) fn verdict_of_checks(&self, policy: &Policy) -> Verdict {
        let checks = Verdict::fold(self.checks(policy).map(|check| check.verdict));
        match self.history_problem {
            _ if self.awaits_history(policy) => checks.min(self.unanswered()),
            Some(_) => checks.min(Verdict::Unknown),
            None => checks,
        }
    }

    pub fn verdict(&self, policy: &Policy) -> Verdict {
        match self.verdict_of_checks(policy) {
            Verdict::Pass if !self.integrity.is_some_and(|proof| proof.intact) => Verdict::Unknown,
            verdict => verdict,
        }
    }

    pub fn state(&self, policy: &Policy) -> State {
        self.verdict(policy).state(!self.waits_for_machine(policy))
    }

    pub fn waits_for_machine(&self, policy: &Policy) -> bool {
        let unchecked = |check: Check<'_>| {
            check.verdict == Verdict::Pending && !check.obligation.kind.needs_person()
        };
        !self.closed && (self.awaits_history(policy) || self.checks(policy).any(unchecked))
    }

    /// Until a runner has read who wrote the change, nobody's `holds` can be trusted.
    pub(crate) fn lacks_history(&self, policy: &Policy) -> bool {
        policy.has_repo && self.history.is_none()
    }

    pub fn awaits_history(&self, policy: &Policy) -> bool {
        self.lacks_history(policy) && self.history_problem.is_none()
    }

    pub fn awaits_runner(&self, policy: &Policy) -> bool {
        let unchecked =
            |check: Check<'_>| check.obligation.kind.is_job() && check.findings.is_empty();
        !self.closed && (self.awaits_history(policy) || self.checks(policy).any(unchecked))
    }

    /// Whether it is time for a judge: the runner is done, and there is something to show or nothing more to come.
    pub fn awaits_judge(&self, policy: &Policy) -> bool {
        let unjudged = self.checks(policy).any(|check| {
            check.obligation.kind == crate::Kind::Judgment && check.findings.is_empty()
        });
        let ready = !self.awaits_runner(policy)
            && (self.citable().next().is_some() || !self.waits_for_machine(policy));
        !self.closed && !self.judge_called && unjudged && ready
    }

    /// Rail 2.
    pub fn written_by(&self, emails: &[String]) -> bool {
        self.history.as_ref().is_some_and(|history| {
            emails
                .iter()
                .any(|email| history.authors.contains(&email.to_lowercase()))
        })
    }

    /// One that is reported again is recorded once.
    pub fn record_broken(&mut self, attempts: impl IntoIterator<Item = BrokenAttempt>) {
        const MOST: usize = 200;
        for new in attempts {
            let is_same = |old: &BrokenAttempt| {
                (old.attempt, &old.obligation_id) == (new.attempt, &new.obligation_id)
            };
            if !self.broken_attempts.iter().any(is_same) {
                self.broken_attempts.push(new);
            }
        }
        self.broken_attempts.truncate(MOST);
    }

    fn diff(&self) -> Option<&Evidence> {
        self.history.as_ref()?.diff.as_ref()
    }

    /// What a model may cite: never what a model supplied.
    pub fn citable(&self) -> impl Iterator<Item = &Evidence> {
        let others = self
            .findings
            .iter()
            .filter(|finding| finding.verifier.authority != Authority::Semantic);
        self.diff()
            .into_iter()
            .chain(others.flat_map(|finding| &finding.report.evidence))
            .filter(|piece| piece.digest_matches)
    }

    /// The digest of every piece of evidence, each once.
    pub fn digests(&self) -> BTreeSet<&str> {
        let pieces = self
            .findings
            .iter()
            .flat_map(|finding| &finding.report.evidence)
            .chain(self.diff());
        pieces.map(|piece| piece.sha256.as_str()).collect()
    }
}
