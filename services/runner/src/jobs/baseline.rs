//! Pins a task's baseline: the commit at its `ref`, and the value of each `increases_by` query.

use muster_proto::verification::v1::{Policy, ReportJobRequest, TaskBaseline};

use crate::{checks::sql, config::Config, evidence, git::Repository};

const DEFAULT_REF: &str = "HEAD";

/// Captures all that it can, and returns the job's one report, which names what it could not.
pub async fn capture(
    config: &Config,
    policy: &Policy,
    repository: Option<&Repository<'_>>,
) -> ReportJobRequest {
    let mut baseline = TaskBaseline::default();
    let mut problems = Vec::new();
    let mut retryable = false;

    if let Some(repository) = repository {
        let reference = policy.r#ref.as_deref().unwrap_or(DEFAULT_REF);
        match repository.resolve(reference).await {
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
            match sql::query_number(config, obligation, check).await {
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
