//! What a check found, and the finding that reports it.

use muster_proto::{
    scalar,
    verification::v1::{Evidence, EvidenceType, Finding, Outcome},
};

use crate::{error::CheckError, evidence};

#[derive(Debug)]
pub struct CheckResult {
    /// `None` when there was nothing to run.
    pub outcome: Option<Outcome>,
    /// One or more sentences that explain the outcome.
    pub detail: String,
    /// The value that the check saw, with which an agent's assert is compared.
    pub observed: Option<scalar::Value>,
    pub evidence: Vec<Evidence>,
    /// What the check has shown, for the receipt.
    pub shown: Option<String>,
    /// A test failed without the change, and passed with it.
    pub proved: bool,
    /// Whether the check could not be made, and another attempt could go better.
    pub retryable: bool,
}

impl CheckResult {
    pub fn holds(detail: impl Into<String>) -> Self {
        CheckResult::new(Outcome::Holds, detail)
    }

    pub fn violated(detail: impl Into<String>) -> Self {
        CheckResult::new(Outcome::Violated, detail)
    }

    pub fn inconclusive(detail: impl Into<String>) -> Self {
        CheckResult::new(Outcome::Inconclusive, detail)
    }

    pub fn nothing_to_run(detail: impl Into<String>) -> Self {
        CheckResult {
            outcome: None,
            ..CheckResult::inconclusive(detail)
        }
    }

    /// Violated, if there are problems, each of which is a sentence. Otherwise it holds, and its
    /// detail is `summary`.
    pub fn from_problems(problems: &[String], summary: impl Into<String>) -> Self {
        if problems.is_empty() {
            CheckResult::holds(summary)
        } else {
            CheckResult::violated(problems.join(" "))
        }
    }

    pub fn new(outcome: Outcome, detail: impl Into<String>) -> Self {
        CheckResult {
            outcome: Some(outcome),
            detail: detail.into(),
            shown: None,
            proved: false,
            observed: None,
            evidence: Vec::new(),
            retryable: false,
        }
    }

    pub fn with_observed(mut self, value: impl Into<scalar::Value>) -> Self {
        self.observed = Some(value.into());
        self
    }

    pub fn with_evidence(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }

    /// Puts a piece of evidence first, which is where readers look.
    pub fn lead_with(&mut self, evidence: Option<Evidence>) {
        self.evidence.splice(0..0, evidence);
    }

    /// The same evidence, with another conclusion.
    pub fn now(mut self, outcome: Outcome, detail: impl Into<String>) -> Self {
        self.outcome = Some(outcome);
        self.detail = detail.into();
        self
    }

    /// Adds what was shown, to the detail and for the receipt.
    pub fn showing(mut self, shown: &str) -> Self {
        self.detail = format!("{} {shown}", self.detail);
        self.shown = Some(shown.into());
        self
    }

    pub fn into_finding(self, obligation_id: &str) -> Finding {
        Finding {
            obligation_id: obligation_id.into(),
            outcome: self.outcome.unwrap_or(Outcome::Unspecified).into(),
            nothing_to_run: self.outcome.is_none(),
            observed: self.observed,
            evidence: self.evidence,
            detail: Some(evidence::clip(&self.detail)),
            shown: self.shown.as_deref().map(evidence::clip),
            judgment: None,
            proved: self.proved,
        }
    }
}

impl From<CheckError> for CheckResult {
    /// An error that brings no evidence becomes its own.
    fn from(mut error: CheckError) -> Self {
        if error.evidence.is_empty() {
            error.evidence.push(evidence::text(
                "trouble",
                EvidenceType::Ci,
                "the runner",
                format!("The check could not be made: {}", error.message),
            ));
        }

        CheckResult {
            evidence: error.evidence,
            retryable: error.retryable,
            ..CheckResult::inconclusive(error.message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_inconclusive_and_is_its_own_evidence() {
        let result = CheckResult::from(CheckError::transient("git took too long"));

        assert_eq!(result.outcome, Some(Outcome::Inconclusive));
        assert!(result.retryable);
        assert_eq!(
            result.evidence[0].content(),
            "The check could not be made: git took too long"
        );
    }

    #[test]
    fn a_finding_with_nothing_to_run_has_no_outcome() {
        let finding = CheckResult::nothing_to_run("No tests.").into_finding("unit");

        assert!(finding.nothing_to_run);
        assert_eq!(finding.outcome(), Outcome::Unspecified);
    }
}
