//! What verification has told us, and which releases have been attested with it.

use chrono::{DateTime, Utc};
use muster_common::{Result, storage::batch::column};
use muster_proto::{ingest::v1::News, time::datetime};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

pub async fn is_known(db: &PgPool, news: &News) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM ingest.tasks WHERE id = $1::uuid AND sequence >= $2)",
    );
    Ok(query
        .bind(&news.task_id)
        .bind(news.sequence)
        .fetch_one(db)
        .await?)
}

/// Takes news of different tasks, and returns what was new: not what was taken before, or has been overtaken.
pub async fn take<'a>(tx: &mut PgConnection, all: &'a [News]) -> Result<Vec<&'a News>> {
    // In one order, so that two senders cannot deadlock.
    let query = sqlx::query_scalar::<_, String>(
        "INSERT INTO ingest.tasks (id, sequence, verified)
         SELECT * FROM unnest((SELECT $1::text[]::uuid[]), (SELECT $2::integer[]), (SELECT $3::boolean[])) ORDER BY 1
         ON CONFLICT (id) DO UPDATE SET sequence = excluded.sequence, verified = excluded.verified
         WHERE tasks.sequence < excluded.sequence RETURNING id::text",
    );
    let query = query
        .bind(column(all, |it| &it.task_id))
        .bind(column(all, |it| it.sequence))
        .bind(column(all, |it| it.verified));
    let tasks = query.fetch_all(&mut *tx).await?;
    let taken = Vec::from_iter(all.iter().filter(|news| tasks.contains(&news.task_id)));
    for news in taken.iter().filter(|news| !news.attestations.is_empty()) {
        let query = sqlx::query(
            "INSERT INTO ingest.attestations (receipt_id, task_id, agent_id, issued_at, keys, observed)
             VALUES ($1::uuid, $2::uuid, $3::uuid, $4, $5, $6)",
        );
        let query = query
            .bind(&news.receipt_id)
            .bind(&news.task_id)
            .bind(&news.agent_id)
            .bind(news.issued_at.map(datetime));
        let (keys, observed): (Vec<_>, Vec<_>) = news
            .attestations
            .iter()
            .map(|it| (it.key.as_str(), it.value))
            .unzip();
        query.bind(keys).bind(observed).execute(&mut *tx).await?;
    }
    Ok(taken)
}

#[derive(sqlx::FromRow)]
pub struct CitableReceipt {
    pub receipt_id: Uuid,
    pub task_id: Uuid,
    pub issued_at: DateTime<Utc>,
    pub keys: Vec<String>,
    pub observed: Vec<Option<f64>>,
    pub verified: bool,
    pub release_check_in: Option<i64>,
}

/// Those of `receipts` that are this agent's, and attest something.
pub async fn citable(db: &PgPool, agent: Uuid, receipts: &[Uuid]) -> Result<Vec<CitableReceipt>> {
    let query = sqlx::query_as(
        "SELECT receipt_id, task_id, issued_at, keys, observed, verified, release_check_in
         FROM ingest.attestations JOIN ingest.tasks ON id = task_id WHERE agent_id = $1 AND receipt_id = ANY($2)",
    );
    Ok(query.bind(agent).bind(receipts).fetch_all(db).await?)
}

pub async fn spend_releases(
    tx: &mut PgConnection,
    tasks: &[Uuid],
    check_in: Option<i64>,
) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    sqlx::query("UPDATE ingest.tasks SET release_check_in = $2 WHERE id = ANY($1)")
        .bind(tasks)
        .bind(check_in)
        .execute(tx)
        .await?;
    Ok(())
}
