//! `tests`: runs a suite at the baseline and at the claimed commit, and compares the two runs.

mod baseline;
mod execute;
mod report_files;

use muster_proto::verification::v1::{EvidenceType, Obligation, TestsCheck, TrialResult};
use muster_suites::{
    Rules,
    compare::{self, Judgment, Outcome, Runs, TestFiles},
    trial,
};

use self::execute::Suite;
use super::{context::CheckContext, result::CheckResult};
use crate::{
    blocking,
    error::{CheckError, Result},
    evidence,
};

/// How many changed Rust files are read, to see whether the tests in them were kept.
const MAX_SOURCES_READ: usize = 200;

pub async fn run(
    context: &mut CheckContext<'_>,
    obligation: &Obligation,
    check: &TestsCheck,
) -> Result<CheckResult> {
    let suite = Suite::new(context, obligation, check)?;

    // The baseline goes first, so that its setup can fill the download cache.
    let baseline = match baseline::load_or_run(&mut context.workspace, &suite).await {
        Err(error) if is_runner_failure(&error) => return Err(error),
        Err(error) => Err(error.message),
        Ok(execution) => Ok(execution.run),
    };
    let claimed = suite
        .execute(&mut context.workspace, context.commit)
        .await?;
    let passed = claimed.run.report.is_some().then(|| claimed.run.passed());

    let baseline_is_whole = baseline.as_ref().is_ok_and(|run| run.is_whole());
    let runs = Runs {
        rules: rules_of(check),
        baseline,
        second_baseline: None,
        claimed: claimed.run,
        test_files: test_files(context, baseline_is_whole).await?,
        project: context.workspace.project(context.commit).await?,
    };

    let (mut runs, mut judgment) = judge(runs).await?;
    if judgment.wants_second_baseline {
        let commit = context.workspace.baseline_commit();
        let second = suite.execute(&mut context.workspace, commit).await?;
        runs.second_baseline = Some(second.run);
        (_, judgment) = judge(runs).await?;
    }

    let mut result = result_of(judgment, &check.report);
    if let Some(passed) = passed
        && result.outcome.is_some()
    {
        result = result.with_observed(passed as f64);
    }
    result.evidence.extend(claimed.evidence);
    Ok(result)
}

pub async fn try_baseline(
    context: &mut CheckContext<'_>,
    obligation: &Obligation,
    check: &TestsCheck,
) -> Result<TrialResult> {
    let suite = Suite::new(context, obligation, check)?;
    let execution = baseline::load_or_run(&mut context.workspace, &suite).await?;
    let project = context.workspace.project(context.commit).await?;

    let rules = rules_of(check);
    let run = execution.run;
    let is_unexplained = run.failed_unexplained();
    let trial = blocking::run(move || trial::describe(&rules, &run, &project)).await?;

    let mut output = trial.failures;
    if output.is_none() && (is_unexplained || trial.passed + trial.failed == 0) {
        let log = execution.evidence.first();
        output = log.map(|log| evidence::output_end(log.content()));
    }
    Ok(TrialResult {
        obligation_id: String::new(),
        passed: trial.passed.try_into().ok(),
        failed: trial.failed.try_into().ok(),
        skipped: trial.skipped.try_into().ok(),
        summary: trial.summary,
        warnings: trial.warnings,
        output,
    })
}

fn rules_of(check: &TestsCheck) -> Rules {
    Rules {
        report: check.report.clone(),
        must_fix: check.must_fix.clone(),
        tolerate_old_failures: check.tolerate_baseline_failures,
    }
}

/// Whether an error at the baseline is the runner's own, and may pass. An error of the baseline's
/// code, such as a failed setup, comes with its output as evidence; the claim is then run anyway.
fn is_runner_failure(error: &CheckError) -> bool {
    error.retryable && error.evidence.is_empty()
}

/// Sources are searched for inline tests only when the baseline's run cannot speak for those.
async fn test_files(context: &CheckContext<'_>, baseline_is_whole: bool) -> Result<TestFiles> {
    let workspace = &context.workspace;
    let baseline = workspace.baseline_commit();
    let project = workspace.project(baseline).await?;

    let mut files = TestFiles::new(&project, &context.changed_paths);
    let Some(repository) = workspace.repository().filter(|_| !baseline_is_whole) else {
        return Ok(files);
    };

    let changed = context.changed_paths.iter();
    for (number, path) in changed.filter(|path| path.ends_with(".rs")).enumerate() {
        let is_kept = number < MAX_SOURCES_READ && {
            let before = repository.read_file(baseline, path).await;
            let after = repository.read_file(context.commit, path).await;
            compare::keeps_inline_tests(&before, &after)
        };
        if !is_kept && !files.edited.contains(path) {
            files.edited.push(path.clone());
        }
    }
    Ok(files)
}

async fn judge(runs: Runs) -> Result<(Runs, Judgment)> {
    blocking::run(move || {
        let judgment = compare::compare(&runs);
        (runs, judgment)
    })
    .await
}

fn result_of(judgment: Judgment, report: &str) -> CheckResult {
    let result = match judgment.outcome {
        Outcome::Holds => CheckResult::holds(judgment.detail),
        Outcome::Violated => CheckResult::violated(judgment.detail),
        Outcome::Inconclusive => CheckResult::inconclusive(judgment.detail),
        Outcome::NothingToRun => CheckResult::nothing_to_run(judgment.detail),
    };

    match judgment.failures {
        Some(text) => {
            result.with_evidence(evidence::text("failures", EvidenceType::Test, report, text))
        }
        None => result,
    }
}
