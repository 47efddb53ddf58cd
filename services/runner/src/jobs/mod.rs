//! A runner's three kinds of job: pinning a task's baseline, trying it, and checking a claim.

mod baseline;
mod claim;
mod job;
mod trial;

use anyhow::Result;

use self::job::Job;
use crate::{
    files::{self, ScratchDir},
    queue::Lease,
    runner::Runner,
};

/// Does one job, in a directory that is removed when the job ends or is dropped.
pub async fn run(runner: &Runner, lease: Lease<'_>) -> Result<()> {
    let counted = runner.running_jobs.clone();
    let dir = ScratchDir::new_in(runner.state.scratch())?;
    let job = Job {
        runner,
        lease: &lease,
        dir: dir.path(),
        policy: &lease.job.policy.clone().unwrap_or_default(),
        baseline: &lease.job.baseline.clone().unwrap_or_default(),
    };

    match &lease.job.claim {
        Some(claim) => claim::check(&job, claim.commit()).await?,
        None if lease.job.trial => trial::run(&job).await?,
        None => lease.report(baseline::capture(&job).await).await?,
    }

    drop(counted);

    // The next job gets the room on the disk that this one took.
    files::remove(dir.path()).await?;
    Ok(())
}
