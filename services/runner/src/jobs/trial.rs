//! Tries a task's setup, suites and commands at its baseline, and reports each step as it goes.

use muster_common::Error;
use muster_proto::verification::v1::{ReportJobRequest, Trial, TrialResult};

use super::job::Job;
use crate::{checks, error::CheckError, evidence};

pub async fn run(job: &Job<'_>) -> Result<(), Error> {
    let commit = job.baseline.commit();
    let mut trial = Trial::default();

    report_step(job, &trial, "fetching the repository").await?;
    let repository = match job.fetch_baseline().await {
        Ok(repository) => repository,
        Err(error) => return finish(job, stopped_by(&error)).await,
    };

    report_step(job, &trial, "running the setup").await?;
    let context = job.context(repository.as_ref(), commit, Vec::new());
    if let Err(error) = context.workspace.prepare_once(commit).await {
        return finish(job, stopped_by(&error)).await;
    }

    let obligations = job.policy.obligations.iter();
    for obligation in obligations.filter(|obligation| checks::needs_checkout(obligation)) {
        report_step(job, &trial, &format!("running {}", obligation.id)).await?;

        let tried = checks::try_baseline(&context, obligation).await;
        let result = tried.unwrap_or_else(|error| not_made(&error));
        trial.results.push(TrialResult {
            obligation_id: obligation.id.clone(),
            summary: evidence::clip(&result.summary),
            warnings: result
                .warnings
                .iter()
                .map(|text| evidence::clip(text))
                .collect(),
            output: result.output.as_deref().map(evidence::clip_output),
            ..result
        });
    }
    finish(job, trial).await
}

fn stopped_by(error: &CheckError) -> Trial {
    Trial {
        problem: Some(evidence::clip(&error.message)),
        output: output_of(error),
        ..Trial::default()
    }
}

fn not_made(error: &CheckError) -> TrialResult {
    TrialResult {
        summary: format!("It could not be run: {}.", error.message),
        warnings: vec!["No work can be verified while that is so.".into()],
        output: output_of(error),
        ..TrialResult::default()
    }
}

fn output_of(error: &CheckError) -> Option<String> {
    let output = error.evidence.iter().find(|piece| !piece.sealed)?;
    Some(evidence::output_end(output.content()))
}

async fn report_step(job: &Job<'_>, so_far: &Trial, step: &str) -> Result<(), Error> {
    let report = ReportJobRequest {
        trial: Some(Trial {
            step: Some(step.into()),
            ..so_far.clone()
        }),
        ..job.runner.empty_report()
    };
    job.lease.report(report).await
}

async fn finish(job: &Job<'_>, trial: Trial) -> Result<(), Error> {
    let report = ReportJobRequest {
        trial: Some(trial),
        done: true,
        ..job.runner.empty_report()
    };
    job.lease.report(report).await
}
