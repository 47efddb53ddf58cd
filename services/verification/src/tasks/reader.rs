//! Loads tasks. Concurrent callers share a round trip.

use muster_common::{Result, auth::Actor, batch::Batcher};
use sqlx::PgPool;

use crate::{
    ids::{TaskId, VerificationId},
    log::api::TaskAccess,
    tasks::{
        access,
        errors::{no_such_task, no_such_verification},
        model::StoredTask,
        store::{self, TaskRow},
    },
};

#[derive(Clone)]
pub struct TaskReader {
    rows: Batcher<TaskId, Option<TaskRow>>,
    tasks_of_verifications: Batcher<VerificationId, Option<TaskId>>,
}

impl TaskReader {
    pub fn new(db: &PgPool) -> Self {
        TaskReader {
            rows: Batcher::on(db, (), |db, (), ids| Box::pin(store::find_all(db, ids))),
            tasks_of_verifications: Batcher::on(db, (), |db, (), ids| {
                Box::pin(store::tasks_of_verifications(db, ids))
            }),
        }
    }

    /// A task as it is stored. Its open verification may be past its deadline.
    pub async fn load(&self, id: TaskId) -> Result<StoredTask> {
        let row = self.rows.call(id).await?;
        row.ok_or_else(no_such_task)?.decode()
    }

    /// The task that a verification belongs to.
    pub async fn task_of(&self, id: VerificationId) -> Result<TaskId> {
        let task_id = self.tasks_of_verifications.call(id).await?;
        task_id.ok_or_else(no_such_verification)
    }
}

#[tonic::async_trait]
impl TaskAccess for TaskReader {
    async fn require_visible(&self, actor: &Actor, task_id: TaskId) -> Result<()> {
        access::require_visible(actor, &self.load(task_id).await?)
    }
}
