//! The agents whose stored health has expired.

use muster_common::Result;
use sqlx::PgPool;
use uuid::Uuid;

/// Longest ago first.
pub async fn list(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar(
        "SELECT agent_id FROM ingest.states WHERE reassess_at <= $1 ORDER BY reassess_at LIMIT $2",
    );
    Ok(query
        .bind(muster_common::now())
        .bind(limit)
        .fetch_all(db)
        .await?)
}

/// The same, but leased to the caller, so that other sweepers pass them over.
pub async fn claim(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar(
        "UPDATE ingest.states SET claimed_until = now() + interval '15 seconds' WHERE agent_id = ANY(ARRAY(
             SELECT agent_id FROM ingest.states
             WHERE reassess_at <= $1 AND (claimed_until IS NULL OR claimed_until < now())
             ORDER BY reassess_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
         )) RETURNING agent_id",
    );
    Ok(query
        .bind(muster_common::now())
        .bind(limit)
        .fetch_all(db)
        .await?)
}

/// Makes some of the agents that an older rulebook assessed due. Returns how many.
pub async fn expire_older_than(db: &PgPool, rulebook_version: i32) -> Result<u64> {
    let query = sqlx::query(
        "UPDATE ingest.states SET reassess_at = $2 WHERE agent_id = ANY(ARRAY(
             SELECT agent_id FROM ingest.states
             WHERE rulebook_version < $1 AND events > 0 AND (reassess_at IS NULL OR reassess_at > $2)
             LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED
         ))",
    );
    Ok(query
        .bind(rulebook_version)
        .bind(muster_common::now())
        .execute(db)
        .await?
        .rows_affected())
}
