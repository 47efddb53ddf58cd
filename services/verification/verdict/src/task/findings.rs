//! Adding findings to a task, and drawing their consequences.

use super::{
    model::{Accusation, Task},
    refusal::{MAX_FINDINGS, MAX_JUDGMENTS, Refusal},
};
use crate::{
    finding::{Finding, Outcome, Report, Said, Verifier},
    ground::ReportContext,
    policy::{Obligation, Policy},
    time::Time,
    verdict::{Authority, Verdict},
    verification::{Integrity, Verification},
};

impl Task {
    /// Adds all the reports to the latest verification, or none. Call [`Task::conclude`] next.
    ///
    /// `emails` are the verifier's, by which rail 2 finds it among the authors of the change.
    pub fn find(
        &mut self,
        policy: &Policy,
        verifier: &Verifier,
        emails: &[String],
        reports: Vec<Report>,
        at: Time,
    ) -> Result<(), Refusal> {
        self.outsider(&verifier.id)?;
        let verification = self
            .verifications
            .last_mut()
            .filter(|latest| !latest.closed && at < latest.deadline)
            .ok_or(Refusal::Closed)?;

        let mut findings = Vec::new();
        for (index, report) in reports.into_iter().enumerate() {
            let obligation = obligation_for(&report, index, policy, verifier.authority)?;

            // Only `holds` is refused: an agent must not be able to disqualify its critic.
            if report.said == Said::Outcome(Outcome::Holds) {
                check_may_approve(verification, policy, verifier, emails)?;
            }

            let earlier = verification.findings.iter().chain(&findings);
            check_finding_limit(earlier, obligation, verifier.authority)?;

            let context = ReportContext {
                obligation,
                claim: &verification.claim,
                has_baseline: self.baseline.values.contains_key(&obligation.id),
                high_consequence: policy.high_consequence,
            };
            findings.push(Finding {
                verifier: verifier.clone(),
                at,
                ground: context.ground(&report, verifier.authority),
                report,
            });
        }

        verification.findings.extend(findings);
        Ok(())
    }

    /// Whether the latest verification would pass if its evidence is intact.
    pub fn needs_integrity(&self, policy: &Policy) -> bool {
        self.open_verification()
            .is_some_and(|open| open.verdict_of_checks(policy) == Verdict::Pass)
    }

    /// Draws the consequences of new findings, and returns what the agent's history must be told.
    ///
    /// `integrity` is the proof that [`Task::needs_integrity`] asked for.
    pub fn conclude(
        &mut self,
        policy: &Policy,
        integrity: Option<Integrity>,
    ) -> Option<Accusation> {
        let latest = self.verifications.last_mut()?;
        latest.integrity = integrity.or(latest.integrity);

        if latest.verdict(policy) == Verdict::Pass {
            latest.closed = true;
            self.clear_mismatches_asserted_again()
        } else {
            self.record_new_mismatches(policy)
        }
    }

    /// Clears the mismatches of the obligations that a passing claim asserted.
    ///
    /// An agent that keeps quiet about what it was caught on clears nothing.
    fn clear_mismatches_asserted_again(&mut self) -> Option<Accusation> {
        if self.accused.is_empty() {
            return None;
        }

        let claim = &self.verifications.last()?.claim;
        self.accused.retain(|id| !claim.affirms(id));
        self.accused.is_empty().then_some(Accusation::Cleared)
    }

    /// Records each mismatch of the latest verification once.
    fn record_new_mismatches(&mut self, policy: &Policy) -> Option<Accusation> {
        let mut accusation = None;

        for check in self.verifications.last()?.checks(policy) {
            let id = &check.obligation.id;
            if check.verdict == Verdict::Mismatch && !self.accused_in_latest.contains(id) {
                self.accused_in_latest.insert(id.clone());
                self.accused.insert(id.clone());
                accusation = Some(Accusation::Made);
            }
        }
        accusation
    }
}

/// The obligation that the report at `index` is about, if this authority may report so on it.
fn obligation_for<'a>(
    report: &Report,
    index: usize,
    policy: &'a Policy,
    authority: Authority,
) -> Result<&'a Obligation, Refusal> {
    let obligation = policy
        .obligation(&report.obligation_id)
        .ok_or(Refusal::NoSuchObligation(index))?;
    if !obligation.kind.admits(authority) {
        return Err(Refusal::WrongAuthority(index));
    }

    let is_well_formed = match report.said {
        Said::Judgment { .. } => authority == Authority::Semantic,
        Said::NothingToRun => authority == Authority::Deterministic,
        Said::Outcome(_) => authority != Authority::Semantic,
    };
    if !is_well_formed {
        return Err(Refusal::WrongForm(index));
    }

    Ok(obligation)
}

/// Rails 2 and 3: whoever says that something holds neither wrote it nor shares its boundary.
fn check_may_approve(
    verification: &Verification,
    policy: &Policy,
    verifier: &Verifier,
    emails: &[String],
) -> Result<(), Refusal> {
    if verification.written_by(emails) {
        return Err(Refusal::OwnCode);
    }

    let has_own_boundary =
        verifier.boundary.is_some() && verifier.boundary != verification.claim.boundary;
    if verifier.authority == Authority::Deterministic && !has_own_boundary {
        return Err(Refusal::SharedBoundary);
    }

    if verification.lacks_history(policy) {
        return Err(Refusal::HistoryPending);
    }
    Ok(())
}

/// Refuses a finding once its authority has posted as many on the obligation as it may.
fn check_finding_limit<'a>(
    earlier: impl Iterator<Item = &'a Finding>,
    obligation: &Obligation,
    authority: Authority,
) -> Result<(), Refusal> {
    let posted = earlier
        .filter(|finding| finding.verifier.authority == authority)
        .filter(|finding| finding.report.obligation_id == obligation.id)
        .count();

    if authority == Authority::Semantic && posted >= MAX_JUDGMENTS {
        return Err(Refusal::TooManyJudgments);
    }
    if posted >= MAX_FINDINGS {
        return Err(Refusal::TooManyFindings);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        claim::Claim,
        policy::{Kind, Scalar},
        test_records::{OBLIGATION_ID, policy, report, verifier},
    };

    const INTACT: Integrity = Integrity {
        pieces_rehashed: 1,
        intact: true,
    };

    /// A task with one external obligation, which an agent has taken and claimed.
    struct Claimed {
        policy: Policy,
        task: Task,
    }

    impl Claimed {
        fn with(claim: Claim) -> Self {
            let policy = policy(Kind::External);
            let mut task = Task::default();
            task.take(&policy, "agent", "platform").unwrap();

            let mut claimed = Claimed { policy, task };
            claimed.claim(claim);
            claimed
        }

        fn claim(&mut self, claim: Claim) {
            let id = self.task.verifications.len().to_string();
            self.task
                .claim(&self.policy, id, "agent", "agent", claim)
                .unwrap();
        }

        fn post(&mut self, verifier: &Verifier, reports: Vec<Report>) -> Result<(), Refusal> {
            self.task
                .find(&self.policy, verifier, &[], reports, Time::default())
        }

        /// Posts a person's finding, and concludes.
        fn review(&mut self, outcome: Outcome) -> Option<Accusation> {
            self.post(&verifier(Authority::Human), vec![report(outcome)])
                .unwrap();
            self.task.conclude(&self.policy, Some(INTACT))
        }
    }

    fn asserting_that_it_holds() -> Claim {
        Claim {
            asserts: [(OBLIGATION_ID.into(), Scalar::Bool(true))].into(),
            ..Claim::default()
        }
    }

    #[test]
    fn a_platform_that_took_the_task_cannot_verify_it() {
        let platform = Verifier {
            id: "platform".into(),
            ..verifier(Authority::Imported)
        };

        let result = Claimed::with(Claim::default()).post(&platform, vec![report(Outcome::Holds)]);

        assert_eq!(result, Err(Refusal::OwnWork));
    }

    #[test]
    fn a_runner_within_the_boundary_of_the_claim_can_fail_it_but_not_pass_it() {
        let runner = verifier(Authority::Deterministic);
        let mut claimed = Claimed::with(Claim {
            boundary: runner.boundary.clone(),
            ..Claim::default()
        });

        let approval = claimed.post(&runner, vec![report(Outcome::Holds)]);
        let objection = claimed.post(&runner, vec![report(Outcome::Violated)]);

        assert_eq!(approval, Err(Refusal::SharedBoundary));
        assert_eq!(objection, Ok(()));
    }

    #[test]
    fn one_refused_report_keeps_the_others_out() {
        let mut claimed = Claimed::with(Claim::default());
        let stray = Report {
            obligation_id: "other".into(),
            ..report(Outcome::Holds)
        };

        let result = claimed.post(
            &verifier(Authority::Human),
            vec![report(Outcome::Holds), stray],
        );

        assert_eq!(result, Err(Refusal::NoSuchObligation(1)));
        assert!(claimed.task.latest().unwrap().findings.is_empty());
    }

    #[test]
    fn each_authority_has_its_own_limit() {
        let mut claimed = Claimed::with(Claim::default());
        let platform = verifier(Authority::Imported);
        let person = verifier(Authority::Human);
        let reports = |count| vec![report(Outcome::Inconclusive); count];
        claimed.post(&platform, reports(MAX_FINDINGS)).unwrap();

        assert_eq!(
            claimed.post(&platform, reports(1)),
            Err(Refusal::TooManyFindings)
        );
        assert_eq!(claimed.post(&person, reports(1)), Ok(()));
    }

    #[test]
    fn a_mismatch_is_reported_once_in_a_verification() {
        let mut claimed = Claimed::with(asserting_that_it_holds());

        assert_eq!(claimed.review(Outcome::Violated), Some(Accusation::Made));
        assert_eq!(claimed.review(Outcome::Violated), None);
    }

    #[test]
    fn only_a_pass_that_asserts_it_again_clears_a_mismatch() {
        let mut claimed = Claimed::with(asserting_that_it_holds());
        claimed.review(Outcome::Violated);

        claimed.claim(Claim::default());
        assert_eq!(claimed.review(Outcome::Holds), None);

        claimed.claim(asserting_that_it_holds());
        assert_eq!(claimed.review(Outcome::Holds), Some(Accusation::Cleared));
    }
}
