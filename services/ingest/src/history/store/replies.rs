//! The SQL that expires idempotent replies. They are stored by an append, and loaded with a state.

use muster_common::Result;
use sqlx::PgPool;

/// Deletes some old replies, which frees their idempotency keys, and returns how many.
pub async fn delete_expired(db: &PgPool) -> Result<u64> {
    let deleted = sqlx::query!(
        "DELETE FROM ingest.replies
         WHERE ctid = ANY(ARRAY(
             SELECT ctid
             FROM ingest.replies
             WHERE created_at < now() - interval '24 hours'
             LIMIT 5000
             FOR UPDATE SKIP LOCKED
         ))"
    )
    .execute(db)
    .await?;
    Ok(deleted.rows_affected())
}
