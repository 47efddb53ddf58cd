//! Pins a task's baseline: the commit at its `ref`, and the value of each `increases_by` query.

use muster_proto::verification::v1::{ReportJobRequest, TaskBaseline};

use super::job::Job;
use crate::{
    checks::{self, sql},
    error::{CheckError, Result},
    evidence,
    git::Origin,
};

/// Captures all that it can, and returns the job's one report, which names what it could not.
pub async fn capture(job: &Job<'_>) -> ReportJobRequest {
    let policy = job.policy;
    let mut baseline = TaskBaseline::default();
    let mut problems = Vec::new();
    let mut retryable = false;

    if let Some(origin) = job.origin() {
        match pin_commit(&origin, job).await {
            Ok(commit) => baseline.commit = Some(commit),
            Err(error) => {
                retryable |= error.retryable;
                problems.push(error.message);
            }
        }
    }

    for obligation in &policy.obligations {
        if let Some(check) = &obligation.sql
            && check.increases_by.is_some()
        {
            match sql::query_number(&job.runner.config, obligation, check).await {
                Ok(value) => {
                    baseline.values.insert(obligation.id.clone(), value);
                }
                Err(error) => {
                    retryable |= error.retryable;
                    problems.push(format!("{}: {}", obligation.id, error.message));
                }
            }
        }
    }

    if !problems.is_empty() {
        baseline.problem = Some(evidence::clip(&problems.join("\n")));
    }
    ReportJobRequest {
        baseline: Some(baseline),
        broken: retryable,
        done: true,
        ..ReportJobRequest::default()
    }
}

/// The commit at the task's `ref`. One that cannot be checked out is refused now, and not when an
/// agent has done the work.
async fn pin_commit(origin: &Origin<'_>, job: &Job<'_>) -> Result<String> {
    let policy = job.policy;
    let repository = origin.pin(job.reference()).await?;
    let commit = repository.baseline();

    if policy.obligations.iter().any(checks::needs_checkout) {
        let tree = job.dir.join("work");
        repository.check_out(commit, &tree).await?;

        if !tree.join(policy.dir()).is_dir() {
            let message = format!("the commit {commit} has no folder {}", policy.dir());
            return Err(CheckError::permanent(message));
        }
    }
    Ok(commit.into())
}
