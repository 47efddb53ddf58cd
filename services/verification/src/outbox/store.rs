//! The news that ingest has not taken yet.

use muster_common::{Result, storage::batch::column};
use muster_proto::ingest::v1::News;
use prost::Message;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

pub async fn queue(tx: &mut PgConnection, news: &[&News]) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO verification.news (task_id, sequence, body)
         SELECT * FROM unnest((SELECT $1::text[]::uuid[]), (SELECT $2::integer[]), (SELECT $3::bytea[]))",
    );
    let query = query
        .bind(column(news, |it| &it.task_id))
        .bind(column(news, |it| it.sequence));
    query
        .bind(column(news, |it| it.encode_to_vec()))
        .execute(tx)
        .await?;
    Ok(())
}

/// Each task's oldest first.
pub async fn pending(db: &PgPool, tasks: &[Uuid]) -> Result<Vec<News>> {
    let sql = "SELECT body FROM verification.news WHERE task_id = ANY((SELECT $1)::uuid[]) ORDER BY task_id, sequence";
    let bodies = sqlx::query_scalar::<_, Vec<u8>>(sql)
        .bind(tasks)
        .fetch_all(db)
        .await?;
    bodies
        .iter()
        .map(|body| Ok(News::decode(&body[..])?))
        .collect()
}

pub async fn told(db: &PgPool, tasks: Vec<String>, sequences: Vec<i32>) -> Result<()> {
    // Another sender that has a row is deleting it too.
    let query = sqlx::query(
        "DELETE FROM verification.news WHERE ctid = ANY(ARRAY(
             SELECT news.ctid FROM verification.news
             JOIN unnest((SELECT $1::text[]::uuid[]), (SELECT $2::integer[])) AS told (task_id, sequence) USING (task_id, sequence)
             FOR UPDATE OF news SKIP LOCKED
         ))",
    );
    query.bind(tasks).bind(sequences).execute(db).await?;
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
