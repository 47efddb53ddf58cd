//! Has two runs compared, off the runner's own thread, and makes a check's result of that.

use muster_proto::verification::v1::{Evidence, EvidenceType, TestsCheck};
use muster_suites::{
    Rules, SuiteRun,
    compare::{self, Judgment, Outcome, Runs},
};

use crate::{blocking, checks::CheckResult, error::Result, evidence};

pub async fn judge(runs: Runs) -> Result<(Runs, Judgment)> {
    blocking::run(move || {
        let judgment = compare::compare(&runs);
        (runs, judgment)
    })
    .await
}

/// `report` is the glob of the run's reports.
pub fn result_of(judgment: Judgment, run: &SuiteRun, report: &str) -> CheckResult {
    let mut result = match judgment.outcome {
        Outcome::Holds => CheckResult::holds(judgment.detail),
        Outcome::Violated => CheckResult::violated(judgment.detail),
        Outcome::Inconclusive => CheckResult::inconclusive(judgment.detail),
        Outcome::NothingToRun => CheckResult::nothing_to_run(judgment.detail),
    };
    result.lead_with(failures_evidence(judgment.failures, report));

    if run.report.is_some() && result.outcome.is_some() {
        return result.with_observed(run.passed() as f64);
    }
    result
}

pub fn failures_evidence(failures: Option<String>, report: &str) -> Option<Evidence> {
    Some(evidence::text(
        "failures",
        EvidenceType::Test,
        report,
        failures?,
    ))
}

pub fn rules_of(check: &TestsCheck) -> Rules {
    Rules {
        report: check.report.clone(),
        must_fix: check.must_fix.clone(),
        tolerate_old_failures: check.tolerate_baseline_failures,
        is_guarded: !check.test_files.is_empty(),
        asks_for_proof: check.proof,
    }
}
