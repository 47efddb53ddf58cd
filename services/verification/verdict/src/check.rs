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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        finding::{Ground, Outcome},
        policy::Kind,
        test_records::{obligation, report, verifier},
        time::Time,
    };

    fn finding(authority: Authority, ground: Ground) -> Finding {
        Finding {
            verifier: verifier(authority),
            at: Time::default(),
            report: report(Outcome::Holds),
            ground,
        }
    }

    fn verdict_of(findings: &[Finding]) -> Verdict {
        Check::fold(&obligation(Kind::External), findings, Verdict::Pending).verdict
    }

    #[test]
    fn a_person_overrules_an_earlier_third_party() {
        let findings = [
            finding(Authority::Imported, Ground::Violated),
            finding(Authority::Human, Ground::Holds),
        ];

        assert_eq!(verdict_of(&findings), Verdict::Pass);
    }

    #[test]
    fn a_person_does_not_overrule_a_later_third_party() {
        let findings = [
            finding(Authority::Human, Ground::Holds),
            finding(Authority::Imported, Ground::Violated),
        ];

        assert_eq!(verdict_of(&findings), Verdict::Fail);
    }

    #[test]
    fn a_person_does_not_overrule_a_runner() {
        let findings = [
            finding(Authority::Deterministic, Ground::Violated),
            finding(Authority::Human, Ground::Holds),
        ];

        assert_eq!(verdict_of(&findings), Verdict::Fail);
    }

    #[test]
    fn the_latest_of_equally_strict_findings_decides() {
        let findings = [
            finding(Authority::Human, Ground::NoEvidence),
            finding(Authority::Human, Ground::Inconclusive),
        ];

        let obligation = obligation(Kind::External);
        let check = Check::fold(&obligation, &findings, Verdict::Pending);

        assert_eq!(check.deciding.unwrap().ground, Ground::Inconclusive);
    }
}
