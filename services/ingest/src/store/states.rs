//! Each agent's one row of state, and the single statement that appends to its history.

use chrono::{DateTime, Utc};
use muster_common::{Result, db};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use crate::{access::no_such_agent, notices};

#[derive(sqlx::FromRow)]
pub struct State {
    pub agent_id: Uuid,
    pub events: i64,
    pub ledger: Vec<u8>,
    pub summary: Vec<u8>,
    pub summary_events: i64,
    pub rulebook_version: i32,
    pub assessed_at: Option<DateTime<Utc>>,
    pub reassess_at: Option<DateTime<Utc>>,
    pub health: i32,
    pub verdicts: Vec<u8>,
    /// There is a webhook, so changes are worth working out.
    pub subscribed: bool,
    /// What is stored under the idempotency key that was asked about.
    pub request_hash: Option<Vec<u8>>,
    pub reply: Option<Vec<u8>>,
}

/// One statement reads the state and the stored reply, so a reply that is missing here can only be written by an
/// append that also makes this state out of date.
pub async fn load(db: &PgPool, agent: Uuid, idempotency_key: Option<&str>) -> Result<State> {
    let query = sqlx::query_as(
        "SELECT s.agent_id, events, ledger, summary, summary_events, rulebook_version, assessed_at, reassess_at,
                health, verdicts, EXISTS (TABLE ingest.webhooks) AS subscribed, request_hash, reply
         FROM ingest.states s LEFT JOIN ingest.replies r ON r.agent_id = s.agent_id AND r.idempotency_key = $2
         WHERE s.agent_id = $1",
    );
    query.bind(agent).bind(idempotency_key).fetch_optional(db).await?.ok_or_else(no_such_agent)
}

/// What is kept of an assessment of the whole history.
pub struct Standing {
    pub summary: Vec<u8>,
    pub rulebook_version: i32,
    pub assessed_at: DateTime<Utc>,
    pub health: i32,
    pub health_reason: String,
    pub removals_to_confirm: i32,
    pub open_asks: i32,
    pub holds_until: Option<DateTime<Utc>>,
    pub verdicts: Vec<u8>,
    /// What must be recorded if this is kept.
    pub changes: Vec<notices::Change>,
}

pub struct Append<'a> {
    /// The state that all the rest was worked out from.
    pub read: &'a State,
    pub bodies: Vec<Vec<u8>>,
    /// For each event that is a submission, the number of its check-in.
    pub check_ins: Vec<Option<i64>>,
    pub ledger: Vec<u8>,
    pub last_check_in_at: Option<DateTime<Utc>>,
    /// With none, the agent is left due for the sweeper.
    pub standing: Option<Standing>,
    pub reply: Option<StoredReply<'a>>,
}

pub struct StoredReply<'a> {
    pub idempotency_key: &'a str,
    pub request_hash: &'a [u8],
    pub reply: Vec<u8>,
}

/// Writes all of it, or nothing and returns false when the state has changed since it was read.
pub async fn append(db: impl PgExecutor<'_>, append: &Append<'_>) -> Result<bool> {
    let (standing, reply) = (append.standing.as_ref(), append.reply.as_ref());
    let written = sqlx::query(
        "WITH state AS (
             UPDATE ingest.states SET
                 events = $2 + cardinality($3::bytea[]), ledger = $5, last_check_in_at = coalesce($6, last_check_in_at),
                 summary_events = CASE WHEN $7::bytea IS NULL THEN summary_events ELSE $2 + cardinality($3) END,
                 summary = coalesce($7, summary), rulebook_version = coalesce($8, rulebook_version),
                 assessed_at = coalesce($9, assessed_at), health = coalesce($10, health),
                 health_reason = coalesce($11, health_reason), removals_to_confirm = coalesce($12, removals_to_confirm),
                 verdicts = coalesce($17, verdicts), open_asks = coalesce($19, open_asks),
                 reassess_at = $13, claimed_until = NULL
             WHERE agent_id = $1 AND events = $2 AND assessed_at IS NOT DISTINCT FROM $18 RETURNING agent_id
         ), reply AS (
             INSERT INTO ingest.replies (agent_id, idempotency_key, request_hash, reply)
             SELECT agent_id, $14, $15, $16 FROM state WHERE $14::text IS NOT NULL
         )
         INSERT INTO ingest.events (agent_id, position, check_in, body)
         SELECT agent_id, $2 + n, check_in, body
         FROM state, unnest($3, $4::bigint[]) WITH ORDINALITY AS new (body, check_in, n)",
    )
    .bind(append.read.agent_id)
    .bind(append.read.events)
    .bind(&append.bodies)
    .bind(&append.check_ins)
    .bind(&append.ledger)
    .bind(append.last_check_in_at)
    .bind(standing.map(|standing| &standing.summary))
    .bind(standing.map(|standing| standing.rulebook_version))
    .bind(standing.map(|standing| standing.assessed_at))
    .bind(standing.map(|standing| standing.health))
    .bind(standing.map(|standing| &standing.health_reason))
    .bind(standing.map(|standing| standing.removals_to_confirm))
    .bind(standing.map_or(Some(muster_common::now()), |standing| standing.holds_until))
    .bind(reply.map(|reply| reply.idempotency_key))
    .bind(reply.map(|reply| reply.request_hash))
    .bind(reply.map(|reply| &reply.reply))
    .bind(standing.map(|standing| &standing.verdicts))
    .bind(append.read.assessed_at)
    .bind(standing.map(|standing| standing.open_asks))
    .execute(db)
    .await?;
    Ok(written.rows_affected() > 0)
}

/// Keeps a fresh assessment, unless the history has grown or another was kept since `read`.
pub async fn save_standing(db: &PgPool, read: &State, standing: &Standing) -> Result<()> {
    let mut tx = db::begin(db).await?;
    let saved = sqlx::query(
        "UPDATE ingest.states SET
             summary = $4, summary_events = events, rulebook_version = $5, assessed_at = $6, health = $7,
             health_reason = $8, removals_to_confirm = $9, reassess_at = $10, verdicts = $11, open_asks = $12,
             claimed_until = NULL
         WHERE agent_id = $1 AND events = $2 AND assessed_at IS NOT DISTINCT FROM $3",
    )
    .bind(read.agent_id)
    .bind(read.events)
    .bind(read.assessed_at)
    .bind(&standing.summary)
    .bind(standing.rulebook_version)
    .bind(standing.assessed_at)
    .bind(standing.health)
    .bind(&standing.health_reason)
    .bind(standing.removals_to_confirm)
    .bind(standing.holds_until)
    .bind(&standing.verdicts)
    .bind(standing.open_asks)
    .execute(&mut *tx)
    .await?;
    if saved.rows_affected() > 0 {
        notices::record(&mut tx, read, &standing.changes).await?;
    }
    Ok(tx.commit().await?)
}

/// The agents whose health has expired, longest ago first.
pub async fn due(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query =
        sqlx::query_scalar("SELECT agent_id FROM ingest.states WHERE reassess_at <= $1 ORDER BY reassess_at LIMIT $2");
    Ok(query.bind(muster_common::now()).bind(limit).fetch_all(db).await?)
}

/// The same, but leased to the caller, so that other sweepers pass them over.
pub async fn claim_due(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar(
        "UPDATE ingest.states SET claimed_until = now() + interval '15 seconds' WHERE agent_id = ANY(ARRAY(
             SELECT agent_id FROM ingest.states
             WHERE reassess_at <= $1 AND (claimed_until IS NULL OR claimed_until < now())
             ORDER BY reassess_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
         )) RETURNING agent_id",
    );
    Ok(query.bind(muster_common::now()).bind(limit).fetch_all(db).await?)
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
    Ok(query.bind(rulebook_version).bind(muster_common::now()).execute(db).await?.rows_affected())
}
