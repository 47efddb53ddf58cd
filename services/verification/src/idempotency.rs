//! The replies to requests that came with an `Idempotency-Key`, so that a retry gets the same one.

use muster_common::{
    Result,
    grpc::call::Call,
    idempotency::{Idempotency, reused},
    ids::ActorId,
    storage::batch::column,
};
use prost::Message;
use sqlx::{PgConnection, PgExecutor};

/// An `Idempotency-Key` and its sender. Each actor has its own set of keys.
#[derive(Clone)]
pub struct RequestKey {
    actor_id: ActorId,
    sent: Idempotency,
}

impl RequestKey {
    /// The key that came with a call, if one did.
    pub fn of(call: &Call<impl Message>) -> Result<Option<Self>> {
        let actor_id = call.actor()?.id;
        Ok(call.idempotency().map(|sent| RequestKey { actor_id, sent }))
    }
}

/// The reply to the first request with a key.
pub struct StoredReply {
    key: RequestKey,
    encoded: Vec<u8>,
}

impl StoredReply {
    pub fn new(key: &RequestKey, reply: &impl Message) -> Self {
        StoredReply {
            key: key.clone(),
            encoded: reply.encode_to_vec(),
        }
    }
}

/// Makes a concurrent repeat wait until this transaction ends.
///
/// Only creating a task needs this. Repeats of any other request meet at the task's revision.
pub async fn lock(tx: &mut PgConnection, key: &RequestKey) -> Result<()> {
    sqlx::query!(
        "SELECT pg_advisory_xact_lock(hashtext($1::uuid::text), hashtext($2))",
        key.actor_id.as_uuid(),
        key.sent.key,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// The stored reply, if there is one. Fails if the key was used for a different request.
///
/// Call this after loading the task. A reply that is missing then can only be stored together with
/// an update that makes the loaded task out of date.
pub async fn find<R: Message + Default>(
    db: impl PgExecutor<'_>,
    key: &RequestKey,
) -> Result<Option<R>> {
    let stored = sqlx::query!(
        "SELECT request_hash, reply
         FROM verification.replies
         WHERE actor_id = $1 AND idempotency_key = $2",
        key.actor_id.as_uuid(),
        key.sent.key,
    )
    .fetch_optional(db)
    .await?;

    stored
        .map(|stored| key.sent.repeat(&stored.request_hash, &stored.reply))
        .transpose()
}

/// Stores the replies. Fails if a request about another task has just taken one of the keys.
pub async fn save(tx: &mut PgConnection, replies: &[&StoredReply]) -> Result<()> {
    if replies.is_empty() {
        return Ok(());
    }
    let inserted = sqlx::query!(
        "INSERT INTO verification.replies (actor_id, idempotency_key, request_hash, reply)
         SELECT * FROM unnest(
             (SELECT $1::uuid[]),
             (SELECT $2::text[]),
             (SELECT $3::bytea[]),
             (SELECT $4::bytea[])
         ) AS new (actor_id, idempotency_key, request_hash, reply)
         ORDER BY actor_id, idempotency_key
         ON CONFLICT DO NOTHING",
        &column(replies, |reply| reply.key.actor_id.as_uuid()),
        column(replies, |reply| &reply.key.sent.key) as _,
        column(replies, |reply| reply.key.sent.request_hash) as _,
        column(replies, |reply| &reply.encoded) as _,
    )
    .execute(tx)
    .await?;

    if inserted.rows_affected() != replies.len() as u64 {
        return Err(reused());
    }
    Ok(())
}
