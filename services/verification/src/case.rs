//! A task under change. Its record, its receipt and the news of it are written in one transaction, which holds the
//! task's row and calls no other service.

use muster_common::{Error, Result, auth::Role, db, metrics::RECEIPTS};
use muster_proto::verification::v1 as pb;
use muster_verdict::{Accusation, Cause, Policy, Receipt, Standing, Task, Time, Verdict};
use sqlx::{Postgres, Transaction};
use uuid::Uuid;

use crate::{
    Service, news, statement,
    store::{self, jobs, log, tasks},
    view::spelling,
};

pub struct Case {
    pub id: Uuid,
    pub stored_policy: pb::Policy,
    pub policy_sha256: String,
    pub policy: Policy,
    pub created_by: Uuid,
    pub created_at: Time,
    pub task: Task,
}

impl Case {
    pub fn standing(&self) -> Standing {
        self.task.standing(&self.policy)
    }
}

/// Dropping it changes nothing.
pub struct Change<'a> {
    service: &'a Service,
    pub tx: Transaction<'static, Postgres>,
    pub case: Case,
    /// Read after the row was locked, so that a task's times never go backwards on one clock.
    pub now: Time,
    /// As of the last receipt.
    standing: Standing,
    unlogged: Vec<log::Leaf>,
}

impl Service {
    /// Locks a task, and first closes a verification whose deadline has come.
    pub(crate) async fn change(&self, task: Uuid) -> Result<Change<'_>> {
        let mut tx = db::begin(&self.db).await?;
        let case = tasks::lock(&mut tx, task).await?;
        let mut change = Change {
            service: self,
            tx,
            standing: case.standing(),
            case,
            now: muster_common::now(),
            unlogged: Vec::new(),
        };
        if change.case.task.expire(change.now) {
            change.issue(Cause::Deadline, None).await?;
        }
        Ok(change)
    }

    /// A task as of now, whether or not the sweeper has seen its deadline.
    pub(crate) async fn case(&self, task: Uuid) -> Result<Case> {
        let case = tasks::get(&self.db, task).await?;
        if case.task.deadline().is_some_and(|deadline| deadline <= muster_common::now()) {
            return self.change(task).await?.commit().await;
        }
        Ok(case)
    }
}

impl Change<'_> {
    /// Issues a receipt for how things now stand, and returns its id.
    pub async fn issue(&mut self, cause: Cause, accusation: Option<Accusation>) -> Result<String> {
        let (case, id) = (&mut self.case, Uuid::now_v7());
        let latest = case.task.latest();
        let receipt = Receipt {
            id: id.to_string(),
            cause,
            verification_id: latest.map(|latest| latest.id.clone()),
            verdict: latest.map_or(Verdict::NotRun, |latest| latest.verdict(&case.policy)),
            issued_at: self.now,
        };
        self.unlogged.push(log::Leaf { receipt_id: id, task_id: case.id, payload: statement::write(case, &receipt) });
        store::news::queue(&mut self.tx, case.id, &news::of(case, &receipt, self.standing, accusation)).await?;
        case.task.receipts.push(receipt);
        self.standing = case.standing();
        Ok(id.to_string())
    }

    pub async fn commit(mut self) -> Result<Case> {
        self.arrange_jobs().await?;
        tasks::save(&mut self.tx, &self.case).await?;
        if self.unlogged.is_empty() {
            self.tx.commit().await?;
            return Ok(self.case);
        }
        // Last, because every writer waits for the log from here until the commit.
        log::append(&mut self.tx, &self.service.keyring, &self.unlogged).await?;
        self.tx.commit().await?;
        for receipt in self.case.task.receipts.iter().rev().take(self.unlogged.len()) {
            RECEIPTS.with_label_values(&[spelling(receipt.cause), spelling(receipt.verdict)]).inc();
        }
        self.service.tell_at_once(self.case.id).await;
        Ok(self.case)
    }

    /// Withdraws the job of a verification that has closed, and calls a judge when it is time.
    async fn arrange_jobs(&mut self) -> Result<()> {
        let case = &mut self.case;
        let id = case.task.latest().and_then(|latest| latest.id.parse().ok());
        match case.task.verifications.last_mut() {
            Some(latest) if latest.closed => jobs::remove(&mut self.tx, case.id).await,
            Some(latest) if latest.awaits_judge(&case.policy) => {
                latest.judge_called = true;
                jobs::queue(&mut self.tx, case.id, id, Role::Judge).await
            }
            _ => Ok(()),
        }
    }

    /// The id of the verification that is open to findings.
    pub fn latest_id(&self) -> Result<Uuid> {
        let latest = self.case.task.latest().ok_or_else(|| Error::internal("the task has no verification"))?;
        latest.id.parse().map_err(Error::internal)
    }
}
