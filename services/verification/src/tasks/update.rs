//! A task under change: load, decide, commit. Its record, its receipts and the news of them are written together.
//!
//! No lock is held meanwhile. The commit succeeds only if the task is as it was loaded, and a writer that loses that
//! race starts again.

use std::time::Duration;

use crate::metrics::RECEIPTS;
use muster_common::{Error, Result, auth::Role};
use muster_proto::verification::v1 as pb;
use muster_verdict::{Accusation, Cause, Policy, Receipt, Standing, Task, Time, Verdict};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{
    Service, evidence, log::store as log, outbox::dispatcher as news, tasks::commit::JobStep,
    tasks::commit::Writes, tasks::statement, tasks::store as tasks, tasks::to_proto::Excerpts,
    tasks::to_proto::spelling,
};

pub struct StoredTask {
    pub id: Uuid,
    pub revision: i64,
    pub stored_policy: pb::Policy,
    pub policy_sha256: String,
    pub policy: Policy,
    pub created_by: Uuid,
    pub created_at: Time,
    pub task: Task,
}

impl StoredTask {
    pub fn standing(&self) -> Standing {
        self.task.standing(&self.policy)
    }
}

/// Dropping it changes nothing.
pub struct TaskUpdate<'a> {
    pub service: &'a Service,
    pub case: StoredTask,
    pub writes: Writes,
    /// Read after the task, so that its times never go backwards on one clock.
    pub now: Time,
    /// As of the last receipt.
    standing: Standing,
    /// The digests of the latest verification's evidence, as it was loaded.
    pub stored_evidence: Vec<String>,
}

impl Service {
    /// A task as it is stored.
    pub(crate) async fn load(&self, task: Uuid) -> Result<StoredTask> {
        self.tasks
            .call(task)
            .await?
            .ok_or_else(tasks::no_such_task)?
            .try_into()
    }

    /// The verification with this id, and its task.
    pub(crate) async fn of_verification(&self, id: &str) -> Result<(Uuid, Uuid)> {
        let unknown = || Error::not_found("there is no such verification");
        let id = id.parse().map_err(|_| unknown())?;
        Ok((
            id,
            self.tasks_by_verification
                .call(id)
                .await?
                .ok_or_else(unknown)?,
        ))
    }

    /// Loads a task, and first closes a verification whose deadline has come.
    pub(crate) async fn change(&self, task: Uuid) -> Result<TaskUpdate<'_>> {
        let case = self.load(task).await?;
        let stored_evidence = case
            .task
            .latest()
            .iter()
            .flat_map(|latest| latest.digests())
            .map(String::from)
            .collect();
        let (standing, now) = (case.standing(), muster_common::now());
        let mut change = TaskUpdate {
            service: self,
            case,
            writes: Writes::default(),
            now,
            standing,
            stored_evidence,
        };
        if change.case.task.expire(now) {
            change.issue(Cause::Deadline, None);
        }
        Ok(change)
    }

    /// A task as of now, whether or not the sweeper has seen its deadline.
    pub(crate) async fn case(&self, task: Uuid) -> Result<StoredTask> {
        loop {
            let change = self.change(task).await?;
            if change.writes.leaves.is_empty() {
                return Ok(change.case);
            }
            if let Some(case) = change.commit().await? {
                return Ok(case);
            }
        }
    }
}

impl TaskUpdate<'_> {
    /// Issues a receipt for how things now stand, and returns its id.
    pub fn issue(&mut self, cause: Cause, accusation: Option<Accusation>) -> String {
        let (case, id) = (&mut self.case, Uuid::now_v7());
        let latest = case.task.latest();
        let receipt = Receipt {
            id: id.to_string(),
            cause,
            verification_id: latest.map(|latest| latest.id.clone()),
            verdict: latest.map_or(Verdict::NotRun, |latest| latest.verdict(&case.policy)),
            issued_at: self.now,
        };
        self.writes.leaves.push(log::Leaf {
            receipt_id: id,
            task_id: case.id,
            payload: statement::write(case, &receipt),
        });
        self.writes
            .news
            .push(news::of(case, &receipt, self.standing, accusation));
        case.task.receipts.push(receipt);
        self.standing = case.standing();
        id.to_string()
    }

    /// Returns once it is durable, or `None` when another change came first and the caller must start again.
    pub async fn commit(mut self) -> Result<Option<StoredTask>> {
        self.arrange_jobs();
        let TaskUpdate {
            service,
            case,
            writes,
            ..
        } = self;
        let issued = writes.leaves.len();
        let bears_on_check_ins = case
            .policy
            .obligations
            .iter()
            .any(|obligation| obligation.attests.is_some())
            || writes
                .news
                .iter()
                .any(|news| news.mismatch || news.mismatch_cleared);
        if !service
            .committer
            .call((tasks::Revised::of(&case)?, writes))
            .await?
        {
            sleep(Duration::from_millis(rand::random_range(1..20))).await;
            return Ok(None);
        }
        for receipt in case.task.receipts.iter().rev().take(issued) {
            RECEIPTS
                .with_label_values(&[spelling(receipt.cause), spelling(receipt.verdict)])
                .inc();
        }
        if issued > 0 && bears_on_check_ins {
            // So that a caller can cite a receipt as soon as it has it. If ingest is slow, the sweeper takes over.
            let _ = timeout(Duration::from_secs(2), service.outbox.call(case.id)).await;
        } else if issued > 0 {
            news::deliver_soon(&service.outbox, case.id);
        }
        Ok(Some(case))
    }

    /// Withdraws the job of a verification that has closed, and calls a judge when it is time.
    fn arrange_jobs(&mut self) {
        match self.case.task.verifications.last_mut() {
            Some(latest) if latest.closed => self.writes.job = Some(JobStep::Remove),
            Some(latest) if latest.awaits_judge(&self.case.policy) => {
                latest.judge_called = true;
                self.writes.job = Some(JobStep::Queue(latest.id.parse().ok(), Role::Judge));
            }
            _ => {}
        }
        self.writes.job.take_if(|_| !self.case.policy.makes_jobs());
    }

    /// The latest verification, as it will read once this is committed.
    pub async fn show_latest(&self) -> Result<pb::Verification> {
        let latest = self
            .case
            .task
            .latest()
            .ok_or_else(|| Error::internal("the task has no verification"))?;
        let mut excerpts = Excerpts::from_iter(
            self.writes
                .evidence
                .iter()
                .filter_map(|(_, new)| new.excerpt()),
        );
        if !latest.findings.is_empty() && !self.stored_evidence.is_empty() {
            excerpts.extend(evidence::excerpts(&self.service.db, self.latest_id()?).await?);
        }
        Ok(self.case.verification(latest, &excerpts))
    }

    /// The id of the verification that is open to findings.
    pub fn latest_id(&self) -> Result<Uuid> {
        let latest = self
            .case
            .task
            .latest()
            .ok_or_else(|| Error::internal("the task has no verification"))?;
        latest.id.parse().map_err(Error::internal)
    }
}
