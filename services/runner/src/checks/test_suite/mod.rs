//! `tests`: runs a suite at the baseline and at the claimed commit, and compares the two runs.

mod baseline;
mod crossing;
mod execute;
mod judgment;
mod report_files;

use muster_proto::verification::v1::{Obligation, TestsCheck, TrialResult};
use muster_suites::{
    SuiteRun,
    compare::{self, Runs, TestFiles},
    globs, trial,
};

use self::{
    crossing::sealed,
    execute::Suite,
    judgment::{judge, result_of, rules_of},
};
use super::{context::CheckContext, result::CheckResult};
use crate::{
    blocking,
    error::{CheckError, Result},
    evidence,
    workspace::Layout,
};

/// How many changed Rust files are read, to see whether the tests in them were kept.
const MAX_SOURCES_READ: usize = 200;

pub async fn run(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &TestsCheck,
) -> Result<CheckResult> {
    let suite = Suite::new(context, obligation, check)?;

    // The baseline goes first, so that its setup can fill the download cache.
    let baseline = match baseline::load_or_run(&context.workspace, &suite).await {
        Err(error) if is_runner_failure(&error) => return Err(error),
        Err(error) => Err(error.message),
        Ok(execution) => Ok(execution.run),
    };

    if check.test_files.is_empty() {
        compare_with_baseline(context, &suite, check, baseline).await
    } else {
        crossing::run(context, &suite, check, rules_of(check), baseline).await
    }
}

/// With no `test_files` to cross, the claim's own run must keep every test of the baseline's.
async fn compare_with_baseline(
    context: &CheckContext<'_>,
    suite: &Suite<'_>,
    check: &TestsCheck,
    baseline: Result<SuiteRun, String>,
) -> Result<CheckResult> {
    let workspace = &context.workspace;
    let claimed = suite
        .execute(workspace, Layout::plain(context.commit))
        .await?;

    let baseline_is_whole = baseline.as_ref().is_ok_and(|run| run.is_whole());
    let runs = Runs {
        rules: rules_of(check),
        baseline,
        second_baseline: None,
        claimed: claimed.run,
        test_files: test_files(context, baseline_is_whole).await?,
        project: workspace
            .project(context.commit, workspace.policy().dir())
            .await?,
    };

    let (mut runs, mut judgment) = judge(runs).await?;
    if judgment.wants_second_baseline {
        let layout = Layout::plain(workspace.baseline_commit());
        runs.second_baseline = Some(suite.execute(workspace, layout).await?.run);
        (runs, judgment) = judge(runs).await?;
    }

    let mut result = result_of(judgment, &runs.claimed, &check.report);
    result.evidence.extend(claimed.evidence);
    Ok(result)
}

pub async fn try_baseline(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &TestsCheck,
) -> Result<TrialResult> {
    let suite = Suite::new(context, obligation, check)?;
    let execution = baseline::load_or_run(&context.workspace, &suite).await?;
    let dir = context.workspace.policy().dir();
    let project = context.workspace.project(context.commit, dir).await?;
    let on_crossing = try_crossing(context, &suite, check, &execution.run).await?;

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
        summary: trial.summary + &on_crossing.summary,
        warnings: [trial.warnings, on_crossing.warnings].concat(),
        output,
    })
}

/// What the owner should know of the check's `test_files` and its sealed tests.
async fn try_crossing(
    context: &CheckContext<'_>,
    suite: &Suite<'_>,
    check: &TestsCheck,
    baseline: &SuiteRun,
) -> Result<TrialResult> {
    let workspace = &context.workspace;
    let mut result = TrialResult::default();

    let patterns = globs::compile(&check.test_files).map_err(CheckError::permanent)?;
    let repository = workspace.project(context.commit, "").await?;
    let has_inline_tests = repository.files().any(|path| path.ends_with(".rs"));
    if !patterns.is_empty()
        && !has_inline_tests
        && !repository.files().any(|path| patterns.is_match(path))
    {
        result
            .warnings
            .push("No file matches test_files, so no test is guarded.".into());
    }

    let files = sealed::files_for(context, check);
    if !files.is_empty() {
        let counts = sealed::try_baseline(workspace, suite, files, baseline).await?;
        let contents = sealed::read_contents(workspace, files).await?;
        result.summary = format!(
            " Of the sealed tests, {} pass and {} do not.",
            counts.passed,
            counts.failures(&contents)
        );
        if counts.total() == 0 && !contents.replaces_data {
            let warning = "No sealed test was run. Lay their folder out as the project's is.";
            result.warnings.push(warning.into());
        }
    }
    Ok(result)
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
    let project = workspace
        .project(baseline, workspace.policy().dir())
        .await?;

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
