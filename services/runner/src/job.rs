//! One job: pinning a baseline, or checking a claim.

use anyhow::Result;
use muster_proto::verification::v1::{Obligation, Policy, ReportJobRequest, TaskBaseline};

use crate::{
    Runner,
    checks::{self, CheckResult},
    error::CheckError,
    evidence::clipped,
    git::Repository,
    queue::Lease,
    workspace::Workspace,
};

pub async fn run(runner: &Runner, lease: Lease<'_>) -> Result<()> {
    let dir = tempfile::tempdir_in(runner.scratch.path())?;
    let policy = lease.job.policy.clone().unwrap_or_default();
    let repository = policy
        .repo
        .as_deref()
        .map(|url| Repository::new(runner, url, dir.path()));
    let Some(claim) = &lease.job.claim else {
        let (baseline, broken) = capture(runner, &policy, repository.as_ref()).await;
        let report = ReportJobRequest {
            baseline: Some(baseline),
            broken,
            done: true,
            ..ReportJobRequest::default()
        };
        return Ok(lease.report(report).await?);
    };

    let baseline = lease.job.baseline.clone().unwrap_or_default();
    let mut change = None;
    if let Some(repository) = &repository {
        let read = repository.read(baseline.commit(), claim.commit()).await;
        if lease.job.needs_history {
            let (history, trouble) = (
                read.as_ref().ok().map(|change| change.history.clone()),
                read.as_ref().err(),
            );
            let (history_problem, broken) = (
                trouble.map(|it| clipped(&it.why)),
                trouble.is_some_and(|it| it.retryable),
            );
            lease
                .report(ReportJobRequest {
                    history,
                    history_problem,
                    broken,
                    ..runner.empty_report()
                })
                .await?;
        }
        change = Some(read);
    }

    let mut context = checks::CheckContext {
        runner,
        baseline: &baseline,
        commit: claim.commit(),
        changed: change
            .as_ref()
            .and_then(|change| change.as_ref().ok())
            .map_or(&[], |change| &change.paths),
        workspace: Workspace::new(
            runner,
            &policy,
            repository.as_ref(),
            dir.path(),
            baseline.commit(),
        ),
    };
    for obligation in policy
        .obligations
        .iter()
        .filter(|obligation| lease.job.obligation_ids.contains(&obligation.id))
    {
        let found = match &change {
            Some(Err(trouble)) => trouble.clone().into(),
            _ => context.check(obligation).await,
        };
        report(runner, &lease, obligation, found).await?;
    }
    Ok(lease
        .report(ReportJobRequest {
            done: true,
            ..runner.empty_report()
        })
        .await?)
}

async fn report(
    runner: &Runner,
    lease: &Lease<'_>,
    obligation: &Obligation,
    found: CheckResult,
) -> Result<()> {
    let send = |found: CheckResult| {
        let broken = found.retryable;
        lease.report(ReportJobRequest {
            findings: vec![found.into_finding(&obligation.id)],
            broken,
            ..runner.empty_report()
        })
    };
    match send(found).await {
        // A rail forbids us to say that it holds, so a person must look.
        Err(refusal)
            if refusal.reason.starts_with("rail_") || refusal.reason == "history_pending" =>
        {
            Ok(send(
                CheckError::permanent(format!("{}: {}", refusal.reason, refusal.message)).into(),
            )
            .await?)
        }
        outcome => Ok(outcome?),
    }
}

/// Also says whether a failure is worth another try.
async fn capture(
    runner: &Runner,
    policy: &Policy,
    repository: Option<&Repository<'_>>,
) -> (TaskBaseline, bool) {
    let (mut baseline, mut troubles) = (TaskBaseline::default(), Vec::new());
    if let Some(repository) = repository {
        baseline.commit = repository
            .resolve(policy.r#ref.as_deref().unwrap_or("HEAD"))
            .await
            .map_err(|it| troubles.push(it))
            .ok();
    }
    for obligation in &policy.obligations {
        if let Some(sql) = obligation
            .sql
            .as_ref()
            .filter(|sql| sql.increases_by.is_some())
        {
            match checks::sql::number(runner, sql, obligation).await {
                Ok(value) => drop(baseline.values.insert(obligation.id.clone(), value)),
                Err(trouble) => troubles.push(CheckError {
                    why: format!("{}: {}", obligation.id, trouble.why),
                    ..trouble
                }),
            }
        }
    }
    baseline.problem = troubles
        .iter()
        .map(|trouble| trouble.why.clone())
        .reduce(|a, b| a + "\n" + &b)
        .map(|all| clipped(&all));
    (baseline, troubles.iter().any(|trouble| trouble.retryable))
}

impl Runner {
    /// An empty report that says where we looked from.
    fn empty_report(&self) -> ReportJobRequest {
        let (boundary, isolation) = (
            Some(self.sandbox.boundary()),
            Some(self.sandbox.isolation().into()),
        );
        ReportJobRequest {
            boundary,
            isolation,
            ..ReportJobRequest::default()
        }
    }
}
