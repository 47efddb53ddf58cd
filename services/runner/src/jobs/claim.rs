//! Checks a claim: reads its history, then checks each open obligation and reports it at once.

use muster_common::Error;
use muster_proto::verification::v1::{Obligation, ReportJobRequest};

use super::job::Job;
use crate::{
    checks::{self, CheckResult},
    error::{CheckError, Result},
    evidence,
    git::Change,
};

pub async fn check(job: &Job<'_>, commit: &str) -> Result<(), Error> {
    let fetched = job.fetch(commit).await;
    let change = match &fetched {
        Ok(Some(repository)) => Some(repository.read_change(commit).await),
        Ok(None) => None,
        Err(error) => Some(Err(error.clone())),
    };
    if let Some(change) = &change
        && job.lease.job.needs_history
    {
        report_history(job, change).await?;
    }

    let repository = fetched.ok().flatten();
    let context = change.transpose().map(|change| {
        let changed_paths = change.map(|change| change.paths).unwrap_or_default();
        job.context(repository.as_ref(), commit, changed_paths)
    });
    for obligation in job.lease.open_obligations() {
        let result = match &context {
            Ok(context) => checks::run(context, obligation).await,
            // Nothing can be checked about a commit that could not be read.
            Err(error) => error.clone().into(),
        };
        report_result(job, obligation, result).await?;
    }

    let done = ReportJobRequest {
        done: true,
        ..job.runner.empty_report()
    };
    job.lease.report(done).await
}

async fn report_history(job: &Job<'_>, change: &Result<Change>) -> Result<(), Error> {
    let mut report = job.runner.empty_report();
    match change {
        Ok(change) => report.history = Some(change.history.clone()),
        Err(error) => {
            report.history_problem = Some(evidence::clip(&error.message));
            report.broken = error.retryable;
        }
    }
    job.lease.report(report).await
}

/// When a rail forbids this runner to say that an obligation holds, a person must look, so the
/// obligation is reported again as inconclusive.
async fn report_result(
    job: &Job<'_>,
    obligation: &Obligation,
    result: CheckResult,
) -> Result<(), Error> {
    match send_finding(job, obligation, result).await {
        Err(refusal) if is_refused_by_rail(&refusal) => {
            let message = format!("{}: {}", refusal.reason, refusal.message);
            let inconclusive = CheckError::permanent(message).into();
            send_finding(job, obligation, inconclusive).await
        }
        outcome => outcome,
    }
}

async fn send_finding(
    job: &Job<'_>,
    obligation: &Obligation,
    result: CheckResult,
) -> Result<(), Error> {
    let report = ReportJobRequest {
        broken: result.retryable,
        findings: vec![result.into_finding(&obligation.id)],
        ..job.runner.empty_report()
    };
    job.lease.report(report).await
}

/// Whether a rail refused the finding, or could not be applied for want of the history.
fn is_refused_by_rail(error: &Error) -> bool {
    error.reason.starts_with("rail_") || error.reason == "history_pending"
}
