//! `tests`: runs a suite at the baseline and at the claimed commit, and compares the two runs.

mod baseline;
mod compare;
mod execute;
mod junit;
mod model;
mod names;
mod report_files;

use muster_proto::verification::v1::{Obligation, TestsCheck};

use self::execute::Suite;
use super::{
    context::{CheckContext, timeout_or},
    result::CheckResult,
};
use crate::{
    error::{CheckError, Result},
    workspace::Script,
};

pub async fn run(
    context: &mut CheckContext<'_>,
    obligation: &Obligation,
    check: &TestsCheck,
) -> Result<CheckResult> {
    let suite = Suite {
        script: Script {
            text: &check.run,
            network: check.network,
            timeout: timeout_or(obligation, context.config.limits.timeout()),
        },
        report_pattern: &check.report,
    };

    // The baseline goes first, so that its setup can fill the download cache.
    let baseline = match baseline::load_or_run(&mut context.workspace, &suite).await {
        Err(error) if is_runner_failure(&error) => return Err(error),
        baseline => baseline,
    };

    let checkout = context.workspace.fresh_checkout(context.commit).await?;
    let claimed = suite.execute(&checkout).await?;

    let baseline = baseline.as_ref().map_err(|error| error.message.as_str());
    let mut result = compare::compare(check, baseline, &claimed.run);
    result.evidence = claimed.evidence;
    Ok(result)
}

/// Whether an error at the baseline is the runner's own, and may pass. An error of the baseline's
/// code, such as a failed setup, comes with its output as evidence; the claim is then run anyway.
fn is_runner_failure(error: &CheckError) -> bool {
    error.retryable && error.evidence.is_empty()
}
