//! What happens with nobody asking: deadlines pass, news is sent again, and old things are forgotten.

use std::time::Duration;

use futures_util::future::join_all;
use muster_common::{Result, background::every, storage::queues::watch_queue};

use crate::Service;

const BATCH: i64 = 100;

pub async fn run(service: &Service) {
    // Apart, so that an outage of ingest delays no deadline.
    tokio::join!(
        every(Duration::from_secs(1), || deadlines(service)),
        every(Duration::from_secs(1), || news(service)),
        every(Duration::from_secs(60), || expire(
            &service.db,
            service.evidence_days
        )),
        watch_queue(&service.db, "jobs", "verification.jobs", "available_at"),
        watch_queue(&service.db, "news", "verification.news", "retry_at"),
    );
}

async fn deadlines(service: &Service) -> Result<bool> {
    let mut closed = 0;
    for task in crate::tasks::store::overdue(&service.db, BATCH).await? {
        closed += i64::from(service.case(task).await.is_ok());
    }
    Ok(closed == BATCH)
}

async fn news(service: &Service) -> Result<bool> {
    let tasks = crate::outbox::store::claim_due(&service.db, BATCH).await?;
    join_all(tasks.iter().map(|task| service.outbox.call(*task)))
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    Ok(!tasks.is_empty())
}

/// Forgets some day-old idempotency keys and some old evidence. Returns whether there was any.
async fn expire(db: &sqlx::PgPool, evidence_days: Option<u32>) -> Result<bool> {
    let query = sqlx::query_scalar(
        "WITH replies AS (
             DELETE FROM verification.replies WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM verification.replies WHERE created_at < now() - interval '24 hours'
                 LIMIT 5000 FOR UPDATE SKIP LOCKED
             )) RETURNING 1
         ), evidence AS (
             DELETE FROM verification.evidence WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM verification.evidence WHERE created_at < now() - $1 * interval '1 day'
                 LIMIT 500 FOR UPDATE SKIP LOCKED
             )) RETURNING 1
         )
         SELECT EXISTS (TABLE replies) OR EXISTS (TABLE evidence)",
    );
    Ok(query
        .bind(evidence_days.map(u32::cast_signed))
        .fetch_one(db)
        .await?)
}
