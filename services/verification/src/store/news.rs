//! The news that ingest has not taken yet.

use muster_common::Result;
use muster_proto::ingest::v1::TellNewsRequest;
use prost::Message;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

pub async fn queue(tx: &mut PgConnection, task: Uuid, news: &TellNewsRequest) -> Result<()> {
    let query = sqlx::query("INSERT INTO verification.news (task_id, sequence, body) VALUES ($1, $2, $3)");
    query.bind(task).bind(news.sequence).bind(news.encode_to_vec()).execute(tx).await?;
    Ok(())
}

/// Oldest first.
pub async fn untold(db: &PgPool, task: Uuid) -> Result<Vec<TellNewsRequest>> {
    let query =
        sqlx::query_scalar::<_, Vec<u8>>("SELECT body FROM verification.news WHERE task_id = $1 ORDER BY sequence");
    query.bind(task).fetch_all(db).await?.iter().map(|body| Ok(TellNewsRequest::decode(&body[..])?)).collect()
}

pub async fn told(db: &PgPool, task: Uuid, sequence: i32) -> Result<()> {
    sqlx::query("DELETE FROM verification.news WHERE task_id = $1 AND sequence = $2")
        .bind(task)
        .bind(sequence)
        .execute(db)
        .await?;
    Ok(())
}

/// Tasks whose news is due to be sent again. Other sweepers pass them over for a few seconds.
pub async fn claim_due(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar(
        "WITH due AS (
             UPDATE verification.news SET retry_at = now() + interval '3 seconds' WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM verification.news WHERE retry_at <= now() ORDER BY retry_at LIMIT $1 FOR UPDATE SKIP LOCKED
             )) RETURNING task_id
         )
         SELECT DISTINCT task_id FROM due",
    );
    Ok(query.bind(limit).fetch_all(db).await?)
}
