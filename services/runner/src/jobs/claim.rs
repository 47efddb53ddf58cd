//! Checks a claim: reads its history, then checks each open obligation and reports it at once.

use muster_common::Error;
use muster_proto::verification::v1::{Obligation, ReportJobRequest, TaskBaseline, Unfit};

use super::job::Job;
use crate::{
    checks::{self, CheckResult},
    error::{CheckError, Result},
    evidence,
    git::{Change, Claimed, FetchError, Repository, Start},
};

/// A claimed commit, and what it changed.
struct Work<'a> {
    repository: Repository<'a>,
    change: Change,
    /// Where a followed branch is now.
    tip: Option<String>,
}

pub async fn check(job: &Job<'_>, commit: &str) -> Result<(), Error> {
    let needs_history = job.lease.job.needs_history;
    let work = match read_work(job, commit).await {
        Ok(work) => Ok(work),
        Err(FetchError::Unfit(unfit)) if needs_history => return report_unfit(job, unfit).await,
        // An earlier attempt at this job could read the commit.
        Err(FetchError::Unfit(unfit)) => Err(CheckError::permanent(unfit.detail())),
        Err(FetchError::Broken(error)) => Err(error),
    };

    if needs_history {
        report_history(job, &work).await?;
    }

    let context = work.as_ref().map(|work| match work {
        Some(work) => job.context(Some(&work.repository), commit, work.change.paths.clone()),
        None => job.context(None, commit, Vec::new()),
    });
    for obligation in job.lease.open_obligations() {
        let result = match &context {
            Ok(context) => checks::run(context, obligation).await,
            // Nothing can be checked about a commit that could not be read.
            Err(error) => CheckError::clone(error).into(),
        };
        report_result(job, obligation, result).await?;
    }

    let done = ReportJobRequest {
        done: true,
        ..job.runner.empty_report()
    };
    job.lease.report(done).await
}

/// `None` for a task with no repository.
async fn read_work<'a>(job: &Job<'a>, commit: &str) -> Result<Option<Work<'a>>, FetchError> {
    let Some(origin) = job.origin() else {
        return Ok(None);
    };
    let claimed = Claimed {
        commit,
        bundle: job.lease.job.bundle.as_deref(),
        start: start(job),
    };

    let fetched = origin.fetch_claim(&claimed).await?;
    let repository = fetched.repository;
    let mut change = repository.read_change(commit).await?;
    if job.policy.follow_ref {
        change.history.base = Some(repository.baseline().into());
    }

    Ok(Some(Work {
        repository,
        change,
        tip: fetched.tip,
    }))
}

fn start<'a>(job: &Job<'a>) -> Start<'a> {
    let is_from_template = job.policy.template.is_some();

    // A job that is tried again keeps the base that its first attempt recorded.
    if let Some(commit) = &job.lease.job.base {
        Start::Baseline(commit)
    } else if job.policy.follow_ref {
        Start::Branch {
            name: job.reference(),
            pinned: job.baseline.commit.as_deref(),
            may_be_behind: is_from_template,
        }
    } else if is_from_template {
        Start::Pin {
            commit: job.baseline.commit(),
            bundle: job.lease.job.baseline_bundle.as_deref(),
        }
    } else {
        Start::Baseline(job.baseline.commit())
    }
}

async fn report_unfit(job: &Job<'_>, unfit: Unfit) -> Result<(), Error> {
    let report = ReportJobRequest {
        unfit: Some(unfit),
        done: true,
        ..job.runner.empty_report()
    };
    job.lease.report(report).await
}

async fn report_history(job: &Job<'_>, work: &Result<Option<Work<'_>>>) -> Result<(), Error> {
    let mut report = job.runner.empty_report();
    match work {
        Ok(None) => return Ok(()),
        Ok(Some(work)) => {
            report.history = Some(work.change.history.clone());
            if !job.baseline.pinned {
                report.baseline = Some(TaskBaseline {
                    commit: work.tip.clone(),
                    ..TaskBaseline::default()
                });
            }
        }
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
