//! Reassesses the agents whose health has expired, which is how silence is noticed, and forgets what is old.

use std::{
    sync::atomic::{AtomicI32, Ordering},
    time::Duration,
};

use muster_common::{Result, background::every, storage::queues::watch_queue};
use sqlx::PgPool;

use crate::{history::assessor::Assessor, history::store, history::store::due};

const MINUTE: Duration = Duration::from_secs(60);
const BATCH: i64 = 100;

pub async fn run(db: &PgPool, assessor: &Assessor) {
    let rulebook_version = AtomicI32::new(0);
    tokio::join!(
        every(Duration::from_secs(1), || reassess(db, assessor)),
        every(MINUTE, || follow_rulebook(db, assessor, &rulebook_version)),
        every(MINUTE, || store::expire(db)),
        watch_queue(db, "assessments", "ingest.states", "reassess_at"),
        watch_queue(db, "webhooks", "ingest.deliveries", "next_attempt_at"),
    );
}

async fn reassess(db: &PgPool, assessor: &Assessor) -> Result<bool> {
    let agents = due::claim(db, BATCH).await?;
    let more = agents.len() as i64 == BATCH;
    assessor.refresh_all(agents).await?;
    Ok(more)
}

/// Every agent that a rulebook older than `followed` assessed has been made due.
async fn follow_rulebook(db: &PgPool, assessor: &Assessor, followed: &AtomicI32) -> Result<bool> {
    let version = assessor.rulebook_version().await?;
    if version > followed.load(Ordering::Relaxed) && due::expire_older_than(db, version).await? > 0
    {
        return Ok(true);
    }
    followed.fetch_max(version, Ordering::Relaxed);
    Ok(false)
}
