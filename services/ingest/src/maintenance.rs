//! Periodic work: reassessing agents whose health has expired, and deleting old rows.

use std::{
    sync::atomic::{AtomicI32, Ordering},
    time::Duration,
};

use muster_common::{Result, background::every, storage::queues::watch_queue};
use sqlx::PgPool;

use crate::{
    history::{
        assessor::Assessor,
        store::{due, replies},
    },
    receipts,
    webhooks::store::{attempts, deliveries},
};

const REASSESS_INTERVAL: Duration = Duration::from_secs(1);
const REASSESS_BATCH_SIZE: i64 = 100;
const RULEBOOK_CHECK_INTERVAL: Duration = Duration::from_secs(60);
const CLEANUP_INTERVAL: Duration = Duration::from_secs(60);

/// Each job does a bounded amount of work in a round, and returns whether more is waiting.
pub struct Maintenance {
    db: PgPool,
    assessor: Assessor,
    /// Every agent that a rulebook older than this version assessed has been made due.
    followed_rulebook: AtomicI32,
}

impl Maintenance {
    pub fn new(db: PgPool, assessor: Assessor) -> Self {
        Maintenance {
            db,
            assessor,
            followed_rulebook: AtomicI32::new(0),
        }
    }

    /// Runs for ever.
    pub async fn run(&self) {
        tokio::join!(
            every(REASSESS_INTERVAL, || self.reassess_due_agents()),
            every(RULEBOOK_CHECK_INTERVAL, || self.follow_rulebook()),
            every(CLEANUP_INTERVAL, || self.delete_expired_rows()),
            every(CLEANUP_INTERVAL, || self.fail_undeliverable_events()),
            watch_queue(&self.db, "assessments", "ingest.states", "reassess_at"),
            watch_queue(&self.db, "webhooks", "ingest.deliveries", "next_attempt_at"),
        );
    }

    /// Reassesses agents whose health has expired, which is how an agent's silence is noticed.
    async fn reassess_due_agents(&self) -> Result<bool> {
        let agents = due::claim(&self.db, REASSESS_BATCH_SIZE).await?;
        let batch_was_full = agents.len() as i64 == REASSESS_BATCH_SIZE;

        self.assessor.refresh_all(agents).await?;
        Ok(batch_was_full)
    }

    /// When the rules service has a newer rulebook, makes due the agents that older ones assessed.
    async fn follow_rulebook(&self) -> Result<bool> {
        let version = self.assessor.rulebook_version().await?;

        if version > self.followed_rulebook.load(Ordering::Relaxed) {
            let made_due = due::mark_outdated(&self.db, version).await?;
            if made_due > 0 {
                return Ok(true);
            }
        }

        self.followed_rulebook.fetch_max(version, Ordering::Relaxed);
        Ok(false)
    }

    async fn fail_undeliverable_events(&self) -> Result<bool> {
        let failed = attempts::fail_undeliverable(&self.db).await?;
        Ok(failed > 0)
    }

    async fn delete_expired_rows(&self) -> Result<bool> {
        let mut deleted = replies::delete_expired(&self.db).await?;
        deleted += receipts::store::delete_expired_attestations(&self.db).await?;
        deleted += deliveries::delete_expired(&self.db).await?;
        Ok(deleted > 0)
    }
}
