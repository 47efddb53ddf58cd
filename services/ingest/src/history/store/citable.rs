//! The SQL of citing receipts: finding them, and noting which have attested a release.

use muster_common::Result;
use sqlx::{PgConnection, PgPool};

use crate::{
    history::citations::CitableReceipt,
    ids::{AgentId, ReceiptId, TaskId},
};

/// Returns those of `receipts` that are this agent's, and attest something.
pub async fn find(
    db: &PgPool,
    agent: AgentId,
    receipts: &[ReceiptId],
) -> Result<Vec<CitableReceipt>> {
    let found = sqlx::query_as!(
        CitableReceipt,
        r#"SELECT receipt_id,
                  task_id,
                  issued_at,
                  keys,
                  observed AS "observed: Vec<Option<f64>>",
                  tasks.verified AS task_verified,
                  tasks.release_check_in
           FROM ingest.attestations
           JOIN ingest.tasks ON tasks.id = task_id
           WHERE agent_id = $1 AND receipt_id = ANY($2)"#,
        agent.as_uuid(),
        receipts as &[ReceiptId],
    )
    .fetch_all(db)
    .await?;
    Ok(found)
}

/// Notes the check-in in which `tasks` attested a release, so that they attest none in another.
pub async fn mark_releases_attested(
    tx: &mut PgConnection,
    tasks: &[TaskId],
    check_in_number: Option<i64>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.tasks SET release_check_in = $2 WHERE id = ANY($1)",
        tasks as &[TaskId],
        check_in_number,
    )
    .execute(tx)
    .await?;
    Ok(())
}
