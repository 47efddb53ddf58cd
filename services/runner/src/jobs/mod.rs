//! A runner's two kinds of job: pinning a task's baseline, and checking a claim.

mod baseline;
mod claim;

use anyhow::Result;

use self::claim::ClaimJob;
use crate::{git::Repository, queue::Lease, runner::Runner};

/// Does one job, in a directory that is removed when the job ends or is dropped.
pub async fn run(runner: &Runner, lease: Lease<'_>) -> Result<()> {
    let dir = tempfile::tempdir_in(runner.state.scratch())?;
    let policy = lease.job.policy.clone().unwrap_or_default();
    let repository = policy
        .repo
        .as_deref()
        .map(|url| Repository::new(&runner.config, &runner.guard, url, dir.path()));

    let Some(claim) = &lease.job.claim else {
        let report = baseline::capture(&runner.config, &policy, repository.as_ref()).await;
        lease.report(report).await?;
        return Ok(());
    };

    let job = ClaimJob {
        runner,
        lease: &lease,
        dir: dir.path(),
        policy: &policy,
        repository: repository.as_ref(),
        baseline: &lease.job.baseline.clone().unwrap_or_default(),
        commit: claim.commit(),
    };
    job.run().await
}
