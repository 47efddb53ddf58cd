//! `TaskService`.

use std::time::Duration;

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    grpc::call::{Reply, accept},
    paging::Page,
    storage::db,
};
use muster_proto::verification::v1::{task_service_server::TaskService, *};
use muster_verdict::{Baseline, Cause, Decided};
use sqlx::PgPool;
use tokio::time::{Instant, sleep};
use tonic::{Code, Request, Response};
use uuid::Uuid;

use crate::{
    Service, calibrations, evidence, idempotency, idempotency::StoredReply, job_queue as jobs,
    tasks::commit::JobStep, tasks::from_proto as intake, tasks::store as tasks,
    tasks::to_proto::Excerpts, tasks::update::StoredTask, tasks::validate as policy,
};
use crate::{
    tasks::access::may_see, tasks::access::refused, tasks::access::task_id, tasks::findings,
};

#[tonic::async_trait]
impl TaskService for Service {
    async fn create_task(&self, request: Request<CreateTaskRequest>) -> Reply<CreateTaskResponse> {
        let call = accept(request)?;
        let (actor, idempotency) = (call.actor()?, call.idempotency());
        let mut policy = call.message.policy.unwrap_or_default();
        policy::admit(&policy)?;
        if let Some(assignee) = &mut policy.assignee {
            *assignee = self.agent(&actor, assignee, "assignee").await?;
        }
        let mut tx = db::begin(&self.db).await?;
        idempotency::take_turn(&mut tx, actor.id.as_uuid(), idempotency.as_ref()).await?;
        if let Some(first) =
            idempotency::find(&mut *tx, actor.id.as_uuid(), idempotency.as_ref()).await?
        {
            return Ok(Response::new(first));
        }
        let case = tasks::create(&mut tx, &policy, actor.id.as_uuid()).await?;
        if case.policy.needs_baseline() {
            jobs::queue(&mut tx, case.id, None, Role::Runner).await?;
        }
        let reply = CreateTaskResponse {
            task: Some(case.summary()),
        };
        idempotency::save(
            &mut tx,
            StoredReply::of(actor.id.as_uuid(), idempotency.as_ref(), &reply)
                .as_ref()
                .as_slice(),
        )
        .await?;
        tx.commit().await.map_err(Error::from)?;
        Ok(Response::new(reply))
    }

    async fn list_tasks(&self, request: Request<ListTasksRequest>) -> Reply<ListTasksResponse> {
        let call = accept(request)?;
        let (actor, asked) = (call.actor()?, &call.message);
        let agent = |id: &str| {
            if id == "me" {
                Ok(actor.id.as_uuid())
            } else {
                id.parse()
                    .map_err(|_| Error::invalid("assignee", "is not an agent's id"))
            }
        };
        let filter = tasks::Filter {
            seen_by: (actor.role == Role::Agent).then_some(actor.id.as_uuid()),
            standing: Some(asked.standing()).filter(|standing| *standing != Standing::Unspecified),
            agent: asked.assignee.as_deref().map(agent).transpose()?,
            commit: asked.commit.as_deref(),
        };
        let page = Page::new(asked.page_size, &asked.page_token)?;
        let page = Page {
            size: if asked.with_latest {
                page.size.min(20)
            } else {
                page.size
            },
            ..page
        };
        let (mut tasks, next_page_token) = tasks::list(&self.db, &filter, &page).await?;
        for task in tasks.iter_mut().filter(|_| asked.with_latest) {
            task.verifications.extend(
                self.show(&self.case(task_id(&task.task_id)?).await?)
                    .await?
                    .verifications
                    .pop(),
            );
        }
        Ok(Response::new(ListTasksResponse {
            tasks,
            next_page_token,
        }))
    }

    async fn get_task(&self, request: Request<GetTaskRequest>) -> Reply<GetTaskResponse> {
        let call = accept(request)?;
        let case = self.case(task_id(&call.message.task_id)?).await?;
        may_see(&call.actor()?, &case)?;
        Ok(Response::new(GetTaskResponse {
            task: Some(self.show(&case).await?),
        }))
    }

    async fn capture_baseline(
        &self,
        request: Request<CaptureBaselineRequest>,
    ) -> Reply<CaptureBaselineResponse> {
        let task = task_id(&accept(request)?.message.task_id)?;
        loop {
            let mut change = self.change(task).await?;
            if change.case.task.agent_id.is_some() {
                let message = "the work has begun, so its baseline stays";
                return Err(Error::new(Code::FailedPrecondition, "already_taken", message).into());
            }
            if change.case.policy.needs_baseline() {
                change.case.task.baseline = Baseline::default();
                change.writes.job = Some(JobStep::Queue(None, Role::Runner));
            }
            if change.commit().await?.is_some() {
                return Ok(Response::new(CaptureBaselineResponse {}));
            }
        }
    }

    async fn take_task(&self, request: Request<TakeTaskRequest>) -> Reply<TakeTaskResponse> {
        let call = accept(request)?;
        let actor = call.actor()?;
        let agent = self
            .acting_for(&actor, call.message.agent_id.as_deref())
            .await?;
        loop {
            let mut change = self.change(task_id(&call.message.task_id)?).await?;
            change
                .case
                .task
                .take(&change.case.policy, &agent, &actor.id.to_string())
                .map_err(refused)?;
            if let Some(case) = change.commit().await? {
                return Ok(Response::new(TakeTaskResponse {
                    task: Some(self.show(&case).await?),
                }));
            }
        }
    }

    async fn claim_done(&self, request: Request<ClaimDoneRequest>) -> Reply<ClaimDoneResponse> {
        let call = accept(request)?;
        let (actor, idempotency, id) = (call.actor()?, call.idempotency(), Uuid::now_v7());
        let agent = self
            .acting_for(&actor, call.message.agent_id.as_deref())
            .await?;
        loop {
            let mut change = self.change(task_id(&call.message.task_id)?).await?;
            if let Some(first) =
                idempotency::find(&self.db, actor.id.as_uuid(), idempotency.as_ref()).await?
            {
                return Ok(Response::new(first));
            }
            may_see(
                &Actor {
                    id: agent.parse().map_err(Error::internal)?,
                    role: Role::Agent,
                    ..actor
                },
                &change.case,
            )?;
            let case = &mut change.case;
            let claim = intake::claim(
                call.message.claim.clone().unwrap_or_default(),
                &case.policy,
                change.now,
            )?;
            change.writes.verification = Some((id, claim.commit.clone()));
            case.task
                .claim(
                    &case.policy,
                    id.to_string(),
                    &agent,
                    &actor.id.to_string(),
                    claim,
                )
                .map_err(refused)?;
            let awaits_runner = case
                .task
                .latest()
                .is_some_and(|latest| latest.awaits_runner(&case.policy));
            change.writes.job = Some(if awaits_runner {
                JobStep::Queue(Some(id), Role::Runner)
            } else {
                JobStep::Remove
            });
            change.issue(Cause::Claim, None);

            let reply = ClaimDoneResponse {
                verification: Some(change.show_latest().await?),
            };
            change.writes.reply = StoredReply::of(actor.id.as_uuid(), idempotency.as_ref(), &reply);
            if change.commit().await?.is_some() {
                return Ok(Response::new(reply));
            }
        }
    }

    async fn decide_task(&self, request: Request<DecideTaskRequest>) -> Reply<DecideTaskResponse> {
        use muster_verdict::Decision::{Accept, Cancel, DismissMismatch, Reject};
        let call = accept(request)?;
        let decision = match call.message.decision() {
            Decision::Accept => Accept,
            Decision::Reject => Reject,
            Decision::DismissMismatch => DismissMismatch,
            Decision::Cancel | Decision::Unspecified => Cancel,
        };
        let (actor, idempotency) = (call.actor()?, call.idempotency());
        loop {
            let (mut change, person_id) = (
                self.change(task_id(&call.message.task_id)?).await?,
                actor.id.to_string(),
            );
            if let Some(first) =
                idempotency::find(&self.db, actor.id.as_uuid(), idempotency.as_ref()).await?
            {
                return Ok(Response::new(first));
            }
            change.case.task.outsider(&person_id).map_err(refused)?;
            call.caller
                .require(&[Role::Person], "a decision takes a person's key")?;
            let decided = Decided {
                decision,
                reason: call.message.reason.clone(),
                person_id,
                at: change.now,
            };
            let accusation = change.case.task.decide(decided).map_err(refused)?;
            let receipt_id = change.issue(Cause::Decision, accusation);

            let reply = DecideTaskResponse {
                task: Some(self.show(&change.case).await?),
                receipt_id,
            };
            change.writes.reply = StoredReply::of(actor.id.as_uuid(), idempotency.as_ref(), &reply);
            if change.commit().await?.is_some() {
                return Ok(Response::new(reply));
            }
        }
    }

    async fn get_verification(
        &self,
        request: Request<GetVerificationRequest>,
    ) -> Reply<GetVerificationResponse> {
        let call = accept(request)?;
        let (id, task) = self.of_verification(&call.message.verification_id).await?;
        let patience =
            Instant::now() + Duration::from_secs(call.message.wait_seconds.cast_unsigned().into());
        let mut pause = Duration::from_millis(50);
        loop {
            // In this order, a judgment that lands in between is not missed.
            let judging = jobs::is_being_judged(&self.db, task).await?;
            let case = self.case(task).await?;
            may_see(&call.actor()?, &case)?;
            let latest = case
                .task
                .latest()
                .filter(|latest| latest.id == id.to_string());
            let judging = latest.is_some_and(|it| it.judge_called)
                && (judging || jobs::is_being_judged(&self.db, task).await?);
            let running =
                judging || latest.is_some_and(|latest| latest.waits_for_machine(&case.policy));
            if !running || Instant::now() >= patience || self.draining.is_cancelled() {
                let verification = Some(Verification {
                    running,
                    ..show_verification(&self.db, &case, id).await?
                });
                return Ok(Response::new(GetVerificationResponse { verification }));
            }
            sleep(pause.min(patience - Instant::now())).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }

    async fn post_findings(
        &self,
        request: Request<PostFindingsRequest>,
    ) -> Reply<PostFindingsResponse> {
        let call = accept(request)?;
        let (actor, idempotency, sent) = (call.actor()?, call.idempotency(), call.message);
        let (id, task) = self.of_verification(&sent.verification_id).await?;
        loop {
            let mut change = self.change(task).await?;
            if let Some(first) =
                idempotency::find(&self.db, actor.id.as_uuid(), idempotency.as_ref()).await?
            {
                return Ok(Response::new(first));
            }
            change
                .case
                .task
                .outsider(&actor.id.to_string())
                .map_err(refused)?;
            let verifier = findings::verifier(&actor, sent.boundary.as_deref())?;
            let for_a_job = |finding: &Finding| {
                change
                    .case
                    .policy
                    .obligation(&finding.obligation_id)
                    .is_some_and(|it| it.kind.is_job())
            };
            if sent.findings.iter().any(for_a_job) {
                let message = "a finding on a tests, command, diff, http, sql or browser check needs that job's lease";
                return Err(Error::new(Code::PermissionDenied, "lease_required", message).into());
            }
            change
                .add_findings(id, &verifier, sent.findings.clone())
                .await?;

            let reply = PostFindingsResponse {
                verification: Some(change.show_latest().await?),
            };
            change.writes.reply = StoredReply::of(actor.id.as_uuid(), idempotency.as_ref(), &reply);
            if change.commit().await?.is_some() {
                return Ok(Response::new(reply));
            }
        }
    }

    async fn get_evidence(
        &self,
        request: Request<GetEvidenceRequest>,
    ) -> Reply<GetEvidenceResponse> {
        let call = accept(request)?;
        let (id, task) = self.of_verification(&call.message.verification_id).await?;
        may_see(&call.actor()?, &self.load(task).await?)?;
        let found = evidence::get(&self.db, id, &call.message.sha256).await?;
        let found = found.ok_or_else(|| {
            Error::not_found("there is no such evidence, or its content has been purged")
        })?;
        Ok(Response::new(match found.is_text {
            true => GetEvidenceResponse {
                content: Some(String::from_utf8_lossy(&found.bytes).into()),
                data: None,
            },
            false => GetEvidenceResponse {
                content: None,
                data: Some(found.bytes),
            },
        }))
    }

    async fn record_calibration(
        &self,
        request: Request<RecordCalibrationRequest>,
    ) -> Reply<RecordCalibrationResponse> {
        let calibration = accept(request)?.message.calibration.unwrap_or_default();
        calibrations::record(&self.db, &calibration).await?;
        Ok(Response::new(RecordCalibrationResponse {
            calibration: Some(calibration),
        }))
    }

    async fn list_calibrations(
        &self,
        request: Request<ListCalibrationsRequest>,
    ) -> Reply<ListCalibrationsResponse> {
        let asked = accept(request)?.message;
        let (calibrations, next_page_token) =
            calibrations::list(&self.db, &Page::new(asked.page_size, &asked.page_token)?).await?;
        Ok(Response::new(ListCalibrationsResponse {
            calibrations,
            next_page_token,
        }))
    }
}

impl Service {
    /// The agent that takes or claims: the caller, or the one that a platform names.
    async fn acting_for(&self, actor: &Actor, named: Option<&str>) -> Result<String> {
        match (actor.role, named) {
            (Role::Agent, _)
                if named.is_none_or(|id| id == "me" || id.parse() == Ok(actor.id.as_uuid())) =>
            {
                Ok(actor.id.to_string())
            }
            (Role::Agent, _) => Err(Error::forbidden(
                "an agent's key is for that agent alone; leave out agent_id",
            )),
            (_, Some(id)) => self.agent(actor, id, "agent_id").await,
            (_, None) => Err(Error::invalid(
                "agent_id",
                "is required: name the agent that the platform acts for",
            )),
        }
    }

    /// Checks that `id` is an agent's, and one of a platform's own. Returns its canonical spelling.
    async fn agent(&self, actor: &Actor, id: &str, field: &str) -> Result<String> {
        let unknown = || Error::invalid(field, "is not an agent's id");
        let id: Uuid = id.parse().map_err(|_| unknown())?;
        let found = self.ingest.describe(id.into()).await.map_err(|error| {
            if error.code == Code::NotFound {
                unknown()
            } else {
                error
            }
        })?;
        match found.role() {
            Role::Agent
                if actor.role == Role::Platform
                    && found.registrar_id != Some(actor.id.to_string()) =>
            {
                Err(Error::forbidden(
                    "a platform's key is for the agents that it registered",
                ))
            }
            Role::Agent => Ok(id.to_string()),
            _ => Err(unknown()),
        }
    }

    async fn show(&self, case: &StoredTask) -> Result<Task> {
        let latest = case.task.latest().and_then(|latest| latest.id.parse().ok());
        Ok(case.whole(&if let Some(id) = latest {
            evidence::excerpts(&self.db, id).await?
        } else {
            Excerpts::new()
        }))
    }
}

async fn show_verification(db: &PgPool, case: &StoredTask, id: Uuid) -> Result<Verification> {
    let found = case
        .task
        .verifications
        .iter()
        .find(|verification| verification.id == id.to_string());
    let found = found.ok_or_else(|| Error::internal("a verification is missing from its task"))?;
    let excerpts = if found.findings.is_empty() {
        Excerpts::new()
    } else {
        evidence::excerpts(db, id).await?
    };
    Ok(case.verification(found, &excerpts))
}
