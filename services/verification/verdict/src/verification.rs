//! One claim, and the fold of its findings into a verdict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Authority, Finding, Obligation, Policy, Scalar, State, Time, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub at: Time,
    pub commit: Option<String>,
    pub summary: Option<String>,
    /// The claimant's own word.
    pub boundary: Option<String>,
    pub asserts: BTreeMap<String, Scalar>,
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
    /// The re-hashing of all evidence that was made before a PASS.
    pub integrity: Option<Integrity>,
}

/// What a runner read in its own clone, from the baseline to the claimed commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub tree: String,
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
        policy.obligations.iter().map(|obligation| self.check(obligation))
    }

    fn check<'a>(&'a self, obligation: &'a Obligation) -> Check<'a> {
        let findings: Vec<_> =
            self.findings.iter().filter(|finding| finding.report.obligation_id == obligation.id).collect();
        let settles = |finding: &&Finding| {
            let authority = finding.verifier.authority;
            let conclusive = finding.verdict() == Verdict::Pass || finding.verdict().is_failure();
            authority == Authority::Human && authority.can_pass(obligation.floor) && conclusive
        };
        let settled = findings.iter().rposition(settles).unwrap_or(0);
        let stands = |(index, finding): &(usize, &&Finding)| {
            *index >= settled || !matches!(finding.verifier.authority, Authority::Semantic | Authority::Imported)
        };
        // Of equally strict findings, the latest.
        let standing = findings.iter().enumerate().filter(stands).map(|(_, finding)| *finding);
        let deciding = standing.rev().min_by_key(|finding| finding.verdict());
        Check { obligation, verdict: deciding.map_or(self.unanswered(), Finding::verdict), deciding, findings }
    }

    fn unanswered(&self) -> Verdict {
        if self.closed { Verdict::NotRun } else { Verdict::Pending }
    }

    /// The verdict before the proof that a PASS needs.
    pub(crate) fn verdict_of_checks(&self, policy: &Policy) -> Verdict {
        let checks = Verdict::fold(self.checks(policy).map(|check| check.verdict));
        if self.lacks_history(policy) { checks.min(self.unanswered()) } else { checks }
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
        let unchecked = |check: Check<'_>| check.verdict == Verdict::Pending && !check.obligation.kind.needs_person();
        !self.closed && (self.lacks_history(policy) || self.checks(policy).any(unchecked))
    }

    /// Until a runner has read who wrote the change, nobody's `holds` can be trusted.
    pub(crate) fn lacks_history(&self, policy: &Policy) -> bool {
        policy.has_repo && self.history.is_none()
    }

    /// The digest of every piece of evidence, each once.
    pub fn digests(&self) -> std::collections::BTreeSet<&str> {
        self.findings.iter().flat_map(|finding| &finding.report.evidence).map(|piece| piece.sha256.as_str()).collect()
    }
}
