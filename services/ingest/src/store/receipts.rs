//! What verification has told us, and which releases have been attested with it.

use chrono::{DateTime, Utc};
use muster_common::Result;
use muster_proto::{ingest::v1::TellNewsRequest, time::datetime};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

pub async fn is_known(db: &PgPool, news: &TellNewsRequest) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM ingest.tasks WHERE id = $1::uuid AND sequence >= $2)");
    Ok(query.bind(&news.task_id).bind(news.sequence).fetch_one(db).await?)
}

/// Returns false if this news, or later news, was taken before.
pub async fn take(tx: &mut PgConnection, news: &TellNewsRequest) -> Result<bool> {
    let query = sqlx::query_scalar(
        "WITH task AS (
             INSERT INTO ingest.tasks (id, sequence, verified) VALUES ($1::uuid, $2, $3)
             ON CONFLICT (id) DO UPDATE SET sequence = $2, verified = $3 WHERE tasks.sequence < $2 RETURNING id
         ), attestation AS (
             INSERT INTO ingest.attestations (receipt_id, task_id, agent_id, issued_at, keys, observed)
             SELECT $4::uuid, id, $5::uuid, $6, $7, $8 FROM task WHERE cardinality($7::text[]) > 0
         )
         SELECT EXISTS (TABLE task)",
    );
    let query =
        query.bind(&news.task_id).bind(news.sequence).bind(news.verified).bind(&news.receipt_id).bind(&news.agent_id);
    let (keys, observed): (Vec<_>, Vec<_>) = news.attestations.iter().map(|it| (it.key.as_str(), it.value)).unzip();
    Ok(query.bind(news.issued_at.map(datetime)).bind(keys).bind(observed).fetch_one(tx).await?)
}

#[derive(sqlx::FromRow)]
pub struct Citable {
    pub receipt_id: Uuid,
    pub task_id: Uuid,
    pub issued_at: DateTime<Utc>,
    pub keys: Vec<String>,
    pub observed: Vec<Option<f64>>,
    pub verified: bool,
    pub release_check_in: Option<i64>,
}

/// Those of `receipts` that are this agent's, and attest something.
pub async fn citable(db: &PgPool, agent: Uuid, receipts: &[Uuid]) -> Result<Vec<Citable>> {
    let query = sqlx::query_as(
        "SELECT receipt_id, task_id, issued_at, keys, observed, verified, release_check_in
         FROM ingest.attestations JOIN ingest.tasks ON id = task_id WHERE agent_id = $1 AND receipt_id = ANY($2)",
    );
    Ok(query.bind(agent).bind(receipts).fetch_all(db).await?)
}

pub async fn spend_releases(tx: &mut PgConnection, tasks: &[Uuid], check_in: Option<i64>) -> Result<()> {
    sqlx::query("UPDATE ingest.tasks SET release_check_in = $2 WHERE id = ANY($1)")
        .bind(tasks)
        .bind(check_in)
        .execute(tx)
        .await?;
    Ok(())
}
