//! Shows tasks and verifications together with the excerpts of their stored evidence.

use muster_common::{Error, Result};
use muster_proto::verification::v1 as pb;
use sqlx::PgPool;

use crate::{
    evidence::{self, Excerpts},
    ids::VerificationId,
    reply_size,
    tasks::{model::StoredTask, to_proto, update::TaskUpdate},
};

/// The whole task, with the excerpts of its latest verification.
pub async fn task(db: &PgPool, task: &StoredTask) -> Result<pb::Task> {
    let latest = task.record.latest();
    let excerpts = match latest.and_then(|latest| latest.id.parse().ok()) {
        Some(latest_id) => evidence::excerpts(db, latest_id).await?,
        None => Excerpts::default(),
    };
    Ok(reply_size::fit_task(to_proto::task(task, &excerpts)))
}

pub async fn verification(
    db: &PgPool,
    task: &StoredTask,
    id: VerificationId,
) -> Result<pb::Verification> {
    let stored_id = id.to_string();
    let verification = task
        .record
        .verifications
        .iter()
        .find(|verification| verification.id == stored_id)
        .ok_or_else(|| Error::internal("a verification is missing from its task"))?;

    let excerpts = if verification.findings.is_empty() {
        Excerpts::default()
    } else {
        evidence::excerpts(db, id).await?
    };
    let shown = to_proto::verification(task, verification, &excerpts);
    Ok(reply_size::fit_verification(shown))
}

/// The latest verification, as it will read once the update is committed.
pub async fn updated_verification(update: &TaskUpdate<'_>) -> Result<pb::Verification> {
    let task = &update.task;
    let latest = task.latest()?;

    let mut excerpts = Excerpts::default();
    for new in &update.writes.evidence {
        excerpts.add(&new.content);
    }
    if !latest.findings.is_empty() && !update.stored_digests.is_empty() {
        excerpts.extend(evidence::excerpts(update.db, task.latest_id()?).await?);
    }
    let shown = to_proto::verification(task, latest, &excerpts);
    Ok(reply_size::fit_verification(shown))
}
