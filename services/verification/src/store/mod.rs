//! All of verification's SQL.

pub(crate) mod calibrations;
pub(crate) mod changes;
pub(crate) mod evidence;
pub(crate) mod jobs;
pub mod log;
pub(crate) mod news;
pub(crate) mod patches;
pub(crate) mod replies;
pub(crate) mod tasks;

use muster_common::Result;
use sqlx::PgPool;

/// Forgets some day-old idempotency keys and some old evidence. Returns whether there was any.
pub(crate) async fn expire(db: &PgPool, evidence_days: Option<u32>) -> Result<bool> {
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
