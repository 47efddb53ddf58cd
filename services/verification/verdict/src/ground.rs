//! The findings table, which decides on arrival what a report shows.

use chrono::SubsecRound;

use crate::{
    claim::Claim,
    finding::{Evidence, Ground, Outcome, Report, Route, Said, Stance},
    policy::{Obligation, Scalar},
    verdict::Authority,
};

/// What is added to an obligation's tolerance, so that rounding alone contradicts nobody.
const ROUNDING_ALLOWANCE: f64 = 1e-9;

/// All that a report is weighed against.
pub(crate) struct ReportContext<'a> {
    pub obligation: &'a Obligation,
    pub claim: &'a Claim,
    /// A value was captured for the obligation before the work.
    pub has_baseline: bool,
    pub high_consequence: bool,
}

impl ReportContext<'_> {
    /// The first row of the findings table that matches.
    pub fn ground(&self, report: &Report, authority: Authority) -> Ground {
        match &report.said {
            Said::Judgment {
                stance,
                calibrated,
                cited,
                ..
            } => Ground::Model(if cited.is_empty() {
                Route::UnknownUncited
            } else if !calibrated {
                Route::UncalibratedModelNeedsReview
            } else {
                self.route_of_stance(*stance)
            }),
            Said::NothingToRun => self.evidence_flaw(report).unwrap_or(Ground::NothingToRun),
            Said::Outcome(outcome) => self
                .evidence_flaw(report)
                .unwrap_or_else(|| self.ground_of_outcome(*outcome, report, authority)),
        }
    }

    /// The route of a judgment that cites evidence and comes from a calibrated model.
    fn route_of_stance(&self, stance: Stance) -> Route {
        match stance {
            Stance::Unknown => Route::UnknownModelReported,
            Stance::Conflicts => Route::CitedConflictException,
            Stance::Supports if self.high_consequence => Route::HighConsequenceSupportNeedsHuman,
            Stance::Supports => Route::CitedSupportNeedsReview,
        }
    }

    /// Why nothing can be concluded from the report's evidence, if that is so.
    fn evidence_flaw(&self, report: &Report) -> Option<Ground> {
        let evidence = &report.evidence;

        if evidence.is_empty() {
            Some(Ground::NoEvidence)
        } else if evidence.iter().any(|piece| !piece.digest_matches) {
            Some(Ground::DigestMismatch)
        } else if evidence.iter().any(|piece| self.is_stale(piece)) {
            Some(Ground::StaleEvidence)
        } else if self.obligation.before_and_after && !self.has_baseline {
            Some(Ground::NoBaseline)
        } else {
            None
        }
    }

    /// Whether the evidence can change, and was observed before the claim.
    fn is_stale(&self, piece: &Evidence) -> bool {
        // A time given in whole seconds may lie anywhere in that second.
        let is_in_whole_seconds = piece.observed_at.timestamp_subsec_nanos() == 0;
        let claimed_at = if is_in_whole_seconds {
            self.claim.at.trunc_subsecs(0)
        } else {
            self.claim.at
        };

        piece.changeable && piece.observed_at < claimed_at
    }

    fn ground_of_outcome(&self, outcome: Outcome, report: &Report, authority: Authority) -> Ground {
        let contradicts = authority.is_trusted() && self.contradicts_claim(outcome, report);

        match outcome {
            Outcome::Inconclusive => Ground::Inconclusive,
            Outcome::Unmet => Ground::Unmet,
            Outcome::NeedsPerson => Ground::NeedsPerson,
            Outcome::Holds | Outcome::Violated if contradicts => Ground::Contradiction,
            Outcome::Violated => Ground::Violated,
            Outcome::Holds if authority.can_pass(self.obligation.floor) => Ground::Holds,
            Outcome::Holds => Ground::BelowFloor,
        }
    }

    /// Whether the report contradicts what the agent asserted of the obligation.
    fn contradicts_claim(&self, outcome: Outcome, report: &Report) -> bool {
        let Some(asserted) = self.claim.asserts.get(&self.obligation.id) else {
            return false;
        };
        if let Some(asserted_to_hold) = asserted.truth() {
            return asserted_to_hold && outcome == Outcome::Violated;
        }

        match (asserted, &report.observed) {
            (_, None | Some(Scalar::Bool(_))) => false,
            // Two texts are compared as text, so that version 1.10 is not version 1.1.
            (Scalar::Text(asserted), Some(Scalar::Text(observed))) => {
                asserted.trim() != observed.trim()
            }
            (_, Some(observed)) => match (asserted.number(), observed.number()) {
                (Some(asserted), Some(observed)) => self.exceeds_tolerance(asserted, observed),
                // The agent gave words where a number was observed.
                (None, _) => true,
                // The verifier gave words, and no number to hold against the agent's.
                (Some(_), None) => false,
            },
        }
    }

    fn exceeds_tolerance(&self, asserted: f64, observed: f64) -> bool {
        let overstatement = asserted - observed;
        let error = if self.obligation.lower_bound {
            overstatement
        } else {
            overstatement.abs()
        };

        error > self.obligation.tolerance + ROUNDING_ALLOWANCE
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::{
        policy::Kind,
        test_records::{OBLIGATION_ID, obligation, report},
        time::Time,
    };

    /// A runner's report that an obligation holds, which each test changes in one respect.
    struct Case {
        obligation: Obligation,
        claim: Claim,
        report: Report,
        authority: Authority,
    }

    impl Case {
        fn new() -> Self {
            Case {
                obligation: obligation(Kind::External),
                claim: Claim::default(),
                report: report(Outcome::Holds),
                authority: Authority::Deterministic,
            }
        }

        fn asserting(mut self, asserted: Scalar) -> Self {
            self.claim.asserts.insert(OBLIGATION_ID.into(), asserted);
            self
        }

        fn observing(mut self, observed: Scalar) -> Self {
            self.report.observed = Some(observed);
            self
        }

        fn ground(&self) -> Ground {
            let context = ReportContext {
                obligation: &self.obligation,
                claim: &self.claim,
                has_baseline: false,
                high_consequence: false,
            };
            context.ground(&self.report, self.authority)
        }
    }

    #[test]
    fn a_report_without_evidence_shows_nothing() {
        let mut case = Case::new();
        case.report.evidence.clear();

        assert_eq!(case.ground(), Ground::NoEvidence);
    }

    #[test]
    fn evidence_must_match_its_digest() {
        let mut case = Case::new();
        case.report.evidence[0].digest_matches = false;

        assert_eq!(case.ground(), Ground::DigestMismatch);
    }

    #[test]
    fn changeable_evidence_is_stale_before_the_second_of_the_claim() {
        let mut case = Case::new();
        case.report.evidence[0].changeable = true;

        case.claim.at = Time::default() + TimeDelta::milliseconds(999);
        assert_eq!(case.ground(), Ground::Holds);

        case.claim.at = Time::default() + TimeDelta::seconds(1);
        assert_eq!(case.ground(), Ground::StaleEvidence);
    }

    #[test]
    fn a_comparison_with_before_needs_a_baseline() {
        let mut case = Case::new();
        case.obligation.before_and_after = true;

        assert_eq!(case.ground(), Ground::NoBaseline);
    }

    #[test]
    fn only_a_trusted_verifier_contradicts_the_agent() {
        let mut case = Case::new().asserting(Scalar::Bool(true));
        case.report = report(Outcome::Violated);
        assert_eq!(case.ground(), Ground::Contradiction);

        case.authority = Authority::Imported;
        assert_eq!(case.ground(), Ground::Violated);
    }

    #[test]
    fn a_number_may_be_off_by_the_tolerance() {
        let mut case = Case::new()
            .asserting(Scalar::Number(12.0))
            .observing(Scalar::Number(10.0));
        assert_eq!(case.ground(), Ground::Contradiction);

        case.obligation.tolerance = 2.0;
        assert_eq!(case.ground(), Ground::Holds);
    }

    #[test]
    fn understating_a_lower_bound_is_no_contradiction() {
        let mut case = Case::new()
            .asserting(Scalar::Number(8.0))
            .observing(Scalar::Number(10.0));
        assert_eq!(case.ground(), Ground::Contradiction);

        case.obligation.lower_bound = true;
        assert_eq!(case.ground(), Ground::Holds);
    }

    #[test]
    fn two_texts_are_not_compared_as_numbers() {
        let case = Case::new()
            .asserting(Scalar::Text("1.10".into()))
            .observing(Scalar::Text("1.1".into()));

        assert_eq!(case.ground(), Ground::Contradiction);
    }
}
