//! The fold of one obligation's findings into its verdict.

use crate::{
    finding::Finding,
    policy::Obligation,
    verdict::{Authority, State, Verdict},
};

/// One obligation's result.
pub struct Check<'a> {
    pub obligation: &'a Obligation,
    pub verdict: Verdict,
    /// The finding that gave the verdict.
    pub deciding: Option<&'a Finding>,
    /// Every finding on the obligation, oldest first.
    pub findings: Vec<&'a Finding>,
}

impl<'a> Check<'a> {
    /// Folds those of `findings` that are about the obligation. With none, it is `unanswered`.
    pub(crate) fn fold(
        obligation: &'a Obligation,
        findings: &'a [Finding],
        unanswered: Verdict,
    ) -> Self {
        let findings: Vec<_> = findings
            .iter()
            .filter(|finding| finding.report.obligation_id == obligation.id)
            .collect();
        let deciding = deciding_finding(obligation, &findings);

        Check {
            obligation,
            verdict: deciding.map_or(unanswered, Finding::verdict),
            deciding,
            findings,
        }
    }

    pub fn state(&self) -> State {
        self.verdict.state(self.obligation.kind.needs_person())
    }
}

/// The strictest finding that no person has overruled, and of equally strict ones the latest.
fn deciding_finding<'a>(obligation: &Obligation, findings: &[&'a Finding]) -> Option<&'a Finding> {
    let last_ruling = findings
        .iter()
        .rposition(|finding| is_ruling(finding, obligation))
        .unwrap_or(0);
    let (before, since) = findings.split_at(last_ruling);

    before
        .iter()
        .filter(|finding| !can_be_overruled(finding))
        .chain(since)
        .rev()
        .min_by_key(|finding| finding.verdict())
        .copied()
}

/// Whether a person who may pass the obligation has passed or failed it with this finding.
fn is_ruling(finding: &Finding, obligation: &Obligation) -> bool {
    let authority = finding.verifier.authority;
    let verdict = finding.verdict();
    let is_conclusive = verdict == Verdict::Pass || verdict.is_failure();

    authority == Authority::Human && authority.can_pass(obligation.floor) && is_conclusive
}

fn can_be_overruled(finding: &Finding) -> bool {
    matches!(
        finding.verifier.authority,
        Authority::Semantic | Authority::Imported
    )
}
