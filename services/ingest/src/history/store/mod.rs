//! The SQL of histories. Names are schema-qualified and locks end with their transaction, as PgBouncer needs.

pub mod append;
pub mod due;
pub mod events;
pub mod items;
pub mod states;

use muster_common::Result;
use sqlx::PgPool;

/// Forgets some old idempotency keys, attestations and finished deliveries. Returns whether there were any.
pub async fn expire(db: &PgPool) -> Result<bool> {
    // Attestations outlast their 48 hours, so that a late citation can be told why it no longer holds.
    let expired = [
        ("replies", "created_at < now() - interval '24 hours'"),
        ("attestations", "issued_at < now() - interval '7 days'"),
        (
            "deliveries",
            "created_at < now() - interval '30 days' AND next_attempt_at IS NULL",
        ),
    ];
    let mut forgotten = 0;
    for (table, condition) in expired {
        let sql = format!(
            "DELETE FROM ingest.{table} WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM ingest.{table} WHERE {condition} LIMIT 5000 FOR UPDATE SKIP LOCKED
             ))"
        );
        forgotten += sqlx::query(sqlx::AssertSqlSafe(sql))
            .execute(db)
            .await?
            .rows_affected();
    }
    Ok(forgotten > 0)
}
