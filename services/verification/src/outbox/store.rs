//! The SQL for the news that ingest has not taken yet.

use muster_common::{Result, storage::batch::column};
use muster_proto::ingest::v1::News;
use prost::Message;
use sqlx::{PgConnection, PgPool};

use crate::ids::TaskId;

/// Names one item of news, as the item itself does.
pub struct NewsKey {
    task_id: String,
    sequence: i32,
}

impl From<&News> for NewsKey {
    fn from(news: &News) -> Self {
        NewsKey {
            task_id: news.task_id.clone(),
            sequence: news.sequence,
        }
    }
}

pub async fn enqueue(tx: &mut PgConnection, news: &[&News]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO verification.news (task_id, sequence, body)
         SELECT * FROM unnest(
             (SELECT $1::text[]::uuid[]),
             (SELECT $2::integer[]),
             (SELECT $3::bytea[])
         )",
        column(news, |item| &item.task_id) as _,
        &column(news, |item| item.sequence),
        &column(news, |item| item.encode_to_vec()),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// The undelivered news of these tasks, with each task's oldest first.
pub async fn pending(db: &PgPool, task_ids: &[TaskId]) -> Result<Vec<News>> {
    let bodies = sqlx::query_scalar!(
        "SELECT body
         FROM verification.news
         WHERE task_id = ANY((SELECT $1::uuid[])::uuid[])
         ORDER BY task_id, sequence",
        &column(task_ids, |id| id.as_uuid()),
    )
    .fetch_all(db)
    .await?;

    bodies
        .iter()
        .map(|body| Ok(News::decode(body.as_slice())?))
        .collect()
}

/// Deletes news that ingest has taken. A locked row is skipped: another sender is deleting it too.
pub async fn remove(db: &PgPool, delivered: &[NewsKey]) -> Result<()> {
    sqlx::query!(
        "DELETE FROM verification.news
         WHERE ctid = ANY(ARRAY(
             SELECT news.ctid
             FROM verification.news
             JOIN unnest(
                 (SELECT $1::text[]::uuid[]),
                 (SELECT $2::integer[])
             ) AS delivered (task_id, sequence) USING (task_id, sequence)
             FOR UPDATE OF news SKIP LOCKED
         ))",
        column(delivered, |key| &key.task_id) as _,
        &column(delivered, |key| key.sequence),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The tasks whose news is due to be sent again. Other replicas pass them over for a few seconds.
pub async fn claim_due(db: &PgPool, limit: i64) -> Result<Vec<TaskId>> {
    let task_ids = sqlx::query_scalar!(
        r#"WITH due AS (
               UPDATE verification.news
               SET retry_at = now() + interval '3 seconds'
               WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM verification.news
                   WHERE retry_at <= now()
                   ORDER BY retry_at
                   LIMIT $1
                   FOR UPDATE SKIP LOCKED
               ))
               RETURNING task_id
           )
           SELECT DISTINCT task_id AS "task_id!: TaskId" FROM due"#,
        limit,
    )
    .fetch_all(db)
    .await?;
    Ok(task_ids)
}
