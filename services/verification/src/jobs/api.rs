//! `JobService`.

use std::time::Duration;

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    grpc::call::{Reply, accept},
};
use muster_proto::verification::v1::{job_service_server::JobService, *};
use muster_verdict::{Baseline, BrokenAttempt, History, Kind, Verifier};
use tokio::time::{Instant, sleep};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::tasks::findings;
use crate::{
    Service, evidence, job_queue as jobs, tasks::commit::JobStep, tasks::from_proto as intake,
    tasks::patches, tasks::update::StoredTask, tasks::update::TaskUpdate,
};

/// How much of one piece of evidence, and of all of it, a judge is shown.
const SHOWN_OF_ONE: usize = 48 << 10;
const SHOWN_IN_ALL: usize = 192 << 10;

fn attempts_allowed(role: Role) -> i32 {
    if role == Role::Judge { 2 } else { 3 }
}

#[tonic::async_trait]
impl JobService for Service {
    async fn lease_job(&self, request: Request<LeaseJobRequest>) -> Reply<LeaseJobResponse> {
        let call = accept(request)?;
        let (actor, patience) = (
            call.actor()?,
            Instant::now() + Duration::from_secs(call.message.wait_seconds as u64),
        );
        if actor.role == Role::Judge {
            jobs::saw_judge(&self.db, actor.id.as_uuid()).await?;
        }
        loop {
            match jobs::lease(&self.db, &actor, self.lease_seconds).await? {
                Some(job) if job.attempts > attempts_allowed(actor.role) => {
                    self.give_up(&actor, &job).await?
                }
                Some(job) => {
                    return Ok(Response::new(LeaseJobResponse {
                        job: Some(self.brief(&actor, &job).await?),
                    }));
                }
                None if Instant::now() >= patience || self.draining.is_cancelled() => break,
                None => sleep(Duration::from_millis(200)).await,
            }
        }
        Ok(Response::new(LeaseJobResponse { job: None }))
    }

    async fn renew_lease(&self, request: Request<RenewLeaseRequest>) -> Reply<RenewLeaseResponse> {
        let call = accept(request)?;
        jobs::renew(
            &self.db,
            &call.message.lease,
            &call.actor()?,
            self.lease_seconds,
        )
        .await?;
        Ok(Response::new(RenewLeaseResponse {}))
    }

    async fn report_job(&self, request: Request<ReportJobRequest>) -> Reply<ReportJobResponse> {
        let call = accept(request)?;
        self.report(&call.actor()?, call.message).await?;
        Ok(Response::new(ReportJobResponse {}))
    }
}

/// The obligations that a job of this role has still to answer.
fn unanswered(case: &StoredTask, role: Role) -> Vec<String> {
    let checks = case
        .task
        .latest()
        .into_iter()
        .flat_map(|latest| latest.checks(&case.policy));
    let ours = |kind: Kind| {
        if role == Role::Judge {
            kind == Kind::Judgment
        } else {
            kind.is_job()
        }
    };
    checks
        .filter(|check| ours(check.obligation.kind) && check.findings.is_empty())
        .map(|check| check.obligation.id.clone())
        .collect()
}

fn needs_history(case: &StoredTask) -> bool {
    case.task
        .latest()
        .is_some_and(|latest| latest.awaits_history(&case.policy))
}

impl Service {
    async fn brief(&self, actor: &Actor, job: &jobs::Job) -> Result<Job> {
        let case = self.load(job.task_id).await?;
        let claimed = case.task.latest().filter(|_| job.verification_id.is_some());
        let mut shown = Vec::new();
        if let Some((verification, id)) = claimed
            .zip(job.verification_id)
            .filter(|_| actor.role == Role::Judge)
        {
            let mut room = SHOWN_IN_ALL;
            for piece in verification.citable() {
                if let Some(found) = evidence::get(&self.db, id, &piece.sha256)
                    .await?
                    .filter(|found| found.is_text && room > 0)
                {
                    let start = &found.bytes[..found.bytes.len().min(SHOWN_OF_ONE).min(room)];
                    room -= start.len();
                    let content = Some(String::from_utf8_lossy(start).into());
                    shown.push(Evidence {
                        id: piece.id.clone(),
                        origin: piece.origin.clone(),
                        content,
                        ..Evidence::default()
                    });
                }
            }
        }
        Ok(Job {
            lease: job.lease.to_string(),
            lease_seconds: self.lease_seconds,
            task_id: case.id.to_string(),
            baseline: case.summary().baseline,
            claim: claimed.map(|latest| Claim {
                commit: latest.claim.commit.clone(),
                ..Claim::default()
            }),
            obligation_ids: unanswered(&case, actor.role),
            needs_history: needs_history(&case),
            evidence: shown,
            policy: Some(case.stored_policy),
        })
    }

    /// Ends a job whose last lease lapsed, so that one which kills its runner does not go round for ever.
    async fn give_up(&self, actor: &Actor, job: &jobs::Job) -> Result<()> {
        let why = "every runner that took this job stopped before it finished";
        let case = self.load(job.task_id).await?;
        let inconclusive = |obligation_id| Finding {
            obligation_id,
            outcome: Outcome::Inconclusive.into(),
            detail: Some(why.into()),
            evidence: vec![Evidence {
                id: "queue".into(),
                r#type: EvidenceType::Ci.into(),
                origin: "the job queue".into(),
                content: Some(why.into()),
                ..Evidence::default()
            }],
            ..Finding::default()
        };
        let mut report = ReportJobRequest {
            lease: job.lease.to_string(),
            done: true,
            ..ReportJobRequest::default()
        };
        if actor.role == Role::Runner {
            report.baseline = Some(TaskBaseline {
                problem: Some(why.into()),
                ..TaskBaseline::default()
            });
            report.history_problem = Some(why.into());
            report.findings = unanswered(&case, actor.role)
                .into_iter()
                .map(inconclusive)
                .collect();
        }
        self.report(actor, report).await
    }

    async fn report(&self, actor: &Actor, sent: ReportJobRequest) -> Result<()> {
        let task = jobs::renew(&self.db, &sent.lease, actor, self.lease_seconds)
            .await?
            .task_id;
        while !self.try_report(actor, task, sent.clone()).await? {}
        Ok(())
    }

    /// Returns false when another change to the task came first.
    async fn try_report(&self, actor: &Actor, task: Uuid, sent: ReportJobRequest) -> Result<bool> {
        let mut change = self.change(task).await?;
        // Again, after the task was read: whatever withdraws the job from here on also makes our commit fail.
        let job = jobs::renew(&self.db, &sent.lease, actor, self.lease_seconds).await?;
        let is_last = job.attempts >= attempts_allowed(actor.role);
        let (counts, done) = (!sent.broken || is_last, sent.done);

        let unfinished = match job.verification_id {
            None => {
                if let Some(captured) = sent.baseline.filter(|_| counts) {
                    let baseline = Baseline {
                        pinned: false,
                        commit: captured.commit,
                        values: captured.values,
                        problem: captured.problem,
                    };
                    change.case.task.pin(&change.case.policy, baseline);
                }
                !counts
            }
            Some(_) if change.case.task.deadline().is_none() => false,
            Some(_) => {
                let verifier = Verifier {
                    isolation: sent.isolation.clone(),
                    ..findings::verifier(actor, sent.boundary.as_deref())?
                };
                change
                    .take_results(&job, actor.role, &verifier, sent, counts)
                    .await?;
                needs_history(&change.case) || !unanswered(&change.case, actor.role).is_empty()
            }
        };
        if !unfinished || (done && is_last && actor.role == Role::Judge) {
            change.writes.job = Some(JobStep::Remove);
        } else if done {
            change.writes.job = Some(JobStep::RetryIn {
                seconds: 2 * job.attempts.pow(2) * i32::from(!is_last),
            });
        }
        Ok(change.commit().await?.is_some())
    }
}

impl TaskUpdate<'_> {
    async fn take_results(
        &mut self,
        job: &jobs::Job,
        role: Role,
        verifier: &Verifier,
        mut sent: ReportJobRequest,
        counts: bool,
    ) -> Result<()> {
        // A report that is sent twice, because its answer was lost, must not find twice.
        let (id, open) = (
            job.verification_id.unwrap_or_default(),
            unanswered(&self.case, role),
        );
        sent.findings
            .retain(|finding| open.contains(&finding.obligation_id));
        let about_history = role == Role::Runner
            && needs_history(&self.case)
            && (sent.history.is_some() || sent.history_problem.is_some());
        let latest = self
            .case
            .task
            .verifications
            .last_mut()
            .ok_or_else(|| Error::internal("a job has no verification"))?;
        if !counts {
            let of_checks = sent
                .findings
                .into_iter()
                .map(|finding| (Some(finding.obligation_id), finding.detail));
            let attempts = of_checks.chain(about_history.then_some((None, sent.history_problem)));
            let attempt = |(obligation_id, detail)| BrokenAttempt {
                attempt: job.attempts,
                obligation_id,
                detail,
                verifier_id: verifier.id.clone(),
                at: self.now,
            };
            latest.record_broken(attempts.map(attempt));
            return Ok(());
        }
        match sent.history.filter(|_| about_history) {
            Some(read) => {
                let (diff, content) = read.diff.map(|diff| intake::hashed(diff, self.now)).unzip();
                self.writes
                    .evidence
                    .extend(content.map(|content| (id, content)));
                let authors = patches::authors(&self.service.db, &read.patches).await?;
                latest.history = Some(History {
                    tree: read.tree,
                    authors,
                    diff,
                });
                self.writes.patches = read.patches;
            }
            None if about_history => latest.history_problem = sent.history_problem,
            None => {}
        }
        if about_history || !sent.findings.is_empty() {
            self.add_findings(id, verifier, sent.findings).await
        } else {
            Ok(())
        }
    }
}
