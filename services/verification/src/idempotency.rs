//! First answers, by idempotency key.

use muster_common::{
    Result,
    idempotency::{self, Idempotency},
    storage::batch::column,
};
use prost::Message;
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

pub struct StoredReply {
    actor: Uuid,
    sent: Idempotency,
    reply: Vec<u8>,
}

impl StoredReply {
    pub fn of(actor: Uuid, sent: Option<&Idempotency>, reply: &impl Message) -> Option<Self> {
        sent.map(|sent| StoredReply {
            actor,
            sent: sent.clone(),
            reply: reply.encode_to_vec(),
        })
    }
}

/// Makes a concurrent repeat wait until the first has committed, where there is no task yet for them to meet at.
pub async fn take_turn(
    tx: &mut PgConnection,
    actor: Uuid,
    sent: Option<&Idempotency>,
) -> Result<()> {
    if let Some(sent) = sent {
        let turn = sqlx::query("SELECT pg_advisory_xact_lock(hashtext($1::text), hashtext($2))");
        turn.bind(actor).bind(&sent.key).execute(tx).await?;
    }
    Ok(())
}

/// The first answer, if there was one. Ask after reading the task: an answer that is missing then can only come with
/// a change that makes that reading out of date.
pub async fn find<R: Message + Default>(
    db: impl PgExecutor<'_>,
    actor: Uuid,
    sent: Option<&Idempotency>,
) -> Result<Option<R>> {
    let Some(sent) = sent else { return Ok(None) };
    let query = sqlx::query_as(
        "SELECT request_hash, reply FROM verification.replies WHERE actor_id = $1 AND idempotency_key = $2",
    );
    let first: Option<(Vec<u8>, Vec<u8>)> =
        query.bind(actor).bind(&sent.key).fetch_optional(db).await?;
    first
        .map(|(request_hash, reply)| sent.repeat(&request_hash, &reply))
        .transpose()
}

/// Fails if a request about another task has just taken one of the keys.
pub async fn save(tx: &mut PgConnection, answers: &[&StoredReply]) -> Result<()> {
    if answers.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "INSERT INTO verification.replies (actor_id, idempotency_key, request_hash, reply)
         SELECT * FROM unnest((SELECT $1::uuid[]), (SELECT $2::text[]), (SELECT $3::bytea[]), (SELECT $4::bytea[]))
         ORDER BY 1, 2 ON CONFLICT DO NOTHING",
    );
    let query = query
        .bind(column(answers, |it| it.actor))
        .bind(column(answers, |it| &it.sent.key));
    let query = query
        .bind(column(answers, |it| it.sent.request_hash))
        .bind(column(answers, |it| &it.reply));
    if query.execute(tx).await?.rows_affected() == answers.len() as u64 {
        Ok(())
    } else {
        Err(idempotency::reused())
    }
}
