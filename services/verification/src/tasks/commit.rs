//! Commits changes to many tasks in one transaction, so that they share one turn at the log and one flush.

use muster_common::{
    Result,
    auth::Role,
    storage::{batch::column, db},
};
use muster_proto::{ingest::v1::News, verification::v1::Patch};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::log::keyring::Keyring;
use crate::{
    evidence, idempotency, job_queue as jobs, log::store as log, outbox::store as news,
    tasks::patches, tasks::store as tasks,
};

/// What is written together with a task's record.
#[derive(Default)]
pub struct Writes {
    /// A new verification, and the commit that it is about.
    pub verification: Option<(Uuid, Option<String>)>,
    /// Each with its verification.
    pub evidence: Vec<(Uuid, evidence::Content)>,
    pub patches: Vec<Patch>,
    pub job: Option<JobStep>,
    pub leaves: Vec<log::Leaf>,
    pub news: Vec<News>,
    pub reply: Option<idempotency::StoredReply>,
}

#[derive(Clone, Copy)]
pub enum JobStep {
    /// For this verification, or else for the baseline.
    Queue(Option<Uuid>, Role),
    RetryIn {
        seconds: i32,
    },
    Remove,
}

/// Says of each whether it was written. One is not when its task has changed since it was read.
pub async fn commit(
    db: &mut PgConnection,
    keyring: &Keyring,
    changes: &[(tasks::Revised, Writes)],
) -> Result<Vec<bool>> {
    let mut tx = db::begin_batch(db).await?;
    let saved = tasks::save(&mut tx, &column(changes, |(task, _)| task)).await?;
    let kept = || {
        changes
            .iter()
            .zip(&saved)
            .filter(|(_, saved)| **saved)
            .map(|((task, writes), _)| (task.id, writes))
    };

    let verifications =
        kept().filter_map(|(task, writes)| Some((task, writes.verification.as_ref()?)));
    tasks::index_verifications(&mut tx, &Vec::from_iter(verifications)).await?;
    evidence::keep(
        &mut tx,
        &Vec::from_iter(kept().flat_map(|(_, writes)| &writes.evidence)),
    )
    .await?;
    patches::record(
        &mut tx,
        &Vec::from_iter(kept().flat_map(|(_, writes)| &writes.patches)),
    )
    .await?;
    idempotency::save(
        &mut tx,
        &Vec::from_iter(kept().flat_map(|(_, writes)| &writes.reply)),
    )
    .await?;
    let mut ended = Vec::new();
    for (task, writes) in kept() {
        match writes.job {
            Some(JobStep::Queue(verification, role)) => {
                jobs::queue(&mut tx, task, verification, role).await?
            }
            Some(JobStep::RetryIn { seconds }) => jobs::retry_in(&mut tx, task, seconds).await?,
            Some(JobStep::Remove) => ended.push(task),
            None => {}
        }
    }
    jobs::remove(&mut tx, &ended).await?;

    let leaves = Vec::from_iter(kept().flat_map(|(_, writes)| &writes.leaves));
    if !leaves.is_empty() {
        news::queue(
            &mut tx,
            &Vec::from_iter(kept().flat_map(|(_, writes)| &writes.news)),
        )
        .await?;
        // Last, because every writer waits for the log from here until the commit.
        log::append(&mut tx, keyring, &leaves).await?;
    }
    tx.commit().await?;
    Ok(saved)
}
