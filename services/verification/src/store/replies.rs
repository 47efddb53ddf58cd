//! First answers, by idempotency key.

use muster_common::{Result, idempotency::Idempotency};
use prost::Message;
use sqlx::PgConnection;
use uuid::Uuid;

/// The first answer, if there was one. A concurrent repeat waits here until the first has committed.
pub async fn recall<R: Message + Default>(
    tx: &mut PgConnection,
    actor: Uuid,
    sent: Option<&Idempotency>,
) -> Result<Option<R>> {
    let Some(sent) = sent else { return Ok(None) };
    let turn = sqlx::query("SELECT pg_advisory_xact_lock(hashtext($1::text), hashtext($2))");
    turn.bind(actor).bind(&sent.key).execute(&mut *tx).await?;
    let query = sqlx::query_as(
        "SELECT request_hash, reply FROM verification.replies WHERE actor_id = $1 AND idempotency_key = $2",
    );
    let first: Option<(Vec<u8>, Vec<u8>)> = query.bind(actor).bind(&sent.key).fetch_optional(tx).await?;
    first.map(|(request_hash, reply)| sent.repeat(&request_hash, &reply)).transpose()
}

pub async fn remember(
    tx: &mut PgConnection,
    actor: Uuid,
    sent: Option<&Idempotency>,
    reply: &impl Message,
) -> Result<()> {
    if let Some(sent) = sent {
        let sql =
            "INSERT INTO verification.replies (actor_id, idempotency_key, request_hash, reply) VALUES ($1, $2, $3, $4)";
        sqlx::query(sql)
            .bind(actor)
            .bind(&sent.key)
            .bind(sent.request_hash)
            .bind(reply.encode_to_vec())
            .execute(tx)
            .await?;
    }
    Ok(())
}
