//! Checks a claim: reads its history, then checks each open obligation and reports it at once.

use std::path::Path;

use muster_common::Error;
use muster_proto::verification::v1::{Obligation, Policy, ReportJobRequest, TaskBaseline};

use crate::{
    checks::{self, CheckContext, CheckResult},
    error::{CheckError, Result},
    evidence,
    git::{Change, Repository},
    queue::Lease,
    runner::Runner,
    workspace::{Source, Workspace},
};

pub struct ClaimJob<'a> {
    pub runner: &'a Runner,
    pub lease: &'a Lease<'a>,
    /// The job's own directory.
    pub dir: &'a Path,
    pub policy: &'a Policy,
    pub repository: Option<&'a Repository<'a>>,
    pub baseline: &'a TaskBaseline,
    /// The claimed commit.
    pub commit: &'a str,
}

impl<'a> ClaimJob<'a> {
    pub async fn run(&self) -> anyhow::Result<()> {
        let changed_paths = match self.repository {
            Some(repository) => {
                let baseline = self.baseline.commit();
                let change = repository.read_change(baseline, self.commit).await;
                if self.lease.job.needs_history {
                    self.report_history(&change).await?;
                }
                change.map(|change| change.paths)
            }
            None => Ok(Vec::new()),
        };

        let mut context = changed_paths.map(|paths| self.context(paths));
        for obligation in self.lease.open_obligations() {
            let result = match &mut context {
                Ok(context) => checks::run(context, obligation).await,
                // Nothing can be checked about a commit that could not be read.
                Err(error) => error.clone().into(),
            };
            self.report_result(obligation, result).await?;
        }

        let done = ReportJobRequest {
            done: true,
            ..self.runner.empty_report()
        };
        self.lease.report(done).await?;
        Ok(())
    }

    fn context(&self, changed_paths: Vec<String>) -> CheckContext<'a> {
        let Runner {
            config,
            guard,
            sandbox,
            state,
        } = self.runner;
        let source = Source {
            policy: self.policy,
            repository: self.repository,
            baseline_commit: self.baseline.commit(),
        };

        CheckContext {
            config,
            guard,
            sandbox,
            baseline: self.baseline,
            commit: self.commit,
            changed_paths,
            workspace: Workspace::new(config, sandbox, state, self.dir, source),
        }
    }

    async fn report_history(&self, change: &Result<Change>) -> Result<(), Error> {
        let mut report = self.runner.empty_report();
        match change {
            Ok(change) => report.history = Some(change.history.clone()),
            Err(error) => {
                report.history_problem = Some(evidence::clip(&error.message));
                report.broken = error.retryable;
            }
        }
        self.lease.report(report).await
    }

    /// When a rail forbids this runner to say that an obligation holds, a person must look, so the
    /// obligation is reported again as inconclusive.
    async fn report_result(
        &self,
        obligation: &Obligation,
        result: CheckResult,
    ) -> Result<(), Error> {
        match self.send_finding(obligation, result).await {
            Err(refusal) if is_refused_by_rail(&refusal) => {
                let message = format!("{}: {}", refusal.reason, refusal.message);
                let inconclusive = CheckError::permanent(message).into();
                self.send_finding(obligation, inconclusive).await
            }
            outcome => outcome,
        }
    }

    async fn send_finding(
        &self,
        obligation: &Obligation,
        result: CheckResult,
    ) -> Result<(), Error> {
        let report = ReportJobRequest {
            broken: result.retryable,
            findings: vec![result.into_finding(&obligation.id)],
            ..self.runner.empty_report()
        };
        self.lease.report(report).await
    }
}

/// Whether a rail refused the finding, or could not be applied for want of the history.
fn is_refused_by_rail(error: &Error) -> bool {
    error.reason.starts_with("rail_") || error.reason == "history_pending"
}
