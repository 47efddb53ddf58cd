//! Each agent's one row of state, and the single statement that appends to its history.

use chrono::{DateTime, Utc};
use muster_common::{
    Result,
    batch::{Batcher, column, in_order},
    db,
    idempotency::Idempotency,
};
use sqlx::{FromRow, PgConnection, PgPool, Row, postgres::PgRow};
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

/// Reads and appends in batches.
#[derive(Clone)]
pub struct States {
    loads: Batcher<(Uuid, Option<String>), Option<State>>,
    appends: Batcher<Append, bool>,
}

impl States {
    pub fn new(db: &PgPool) -> Self {
        States {
            loads: Batcher::on(db, (), |db, (), asked| Box::pin(load(db, asked))),
            appends: Batcher::on(db, (), |db, (), appends| Box::pin(append(db, appends))),
        }
    }

    pub async fn load(&self, agent: Uuid, idempotency_key: Option<&str>) -> Result<State> {
        self.loads.call((agent, idempotency_key.map(String::from))).await?.ok_or_else(no_such_agent)
    }

    /// Returns once it is durable, or false when the state has changed since it was read.
    pub async fn append(&self, append: Append) -> Result<bool> {
        self.appends.call(append).await
    }
}

/// One statement reads the state and the stored reply, so a reply that is missing here can only be written by an
/// append that also makes this state out of date.
async fn load(db: &mut PgConnection, asked: &[(Uuid, Option<String>)]) -> Result<Vec<Option<State>>> {
    let query = sqlx::query(
        "SELECT n, s.agent_id, events, ledger, summary, summary_events, rulebook_version, assessed_at, reassess_at,
                health, verdicts, EXISTS (TABLE ingest.webhooks) AS subscribed, request_hash, reply
         FROM unnest((SELECT $1::uuid[]), (SELECT $2::text[])) WITH ORDINALITY AS asked (agent_id, key, n)
         JOIN ingest.states s USING (agent_id)
         LEFT JOIN LATERAL (
             SELECT request_hash, reply FROM ingest.replies
             WHERE key IS NOT NULL AND agent_id = asked.agent_id AND idempotency_key = key LIMIT 1
         ) first ON true",
    );
    let query = query.bind(column(asked, |(agent, _)| agent)).bind(column(asked, |(_, key)| key));
    let rows = query.try_map(|row: PgRow| Ok((row.try_get(0)?, State::from_row(&row)?))).fetch_all(db).await?;
    Ok(in_order(asked.len(), rows))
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

pub struct Append {
    pub agent_id: Uuid,
    /// Those of the state that all the rest was worked out from.
    pub read_events: i64,
    pub read_assessed_at: Option<DateTime<Utc>>,
    /// Each event, and for a submission the number of its check-in.
    pub events: Vec<(Vec<u8>, Option<i64>)>,
    pub ledger: Vec<u8>,
    pub last_check_in_at: Option<DateTime<Utc>>,
    /// With none, the agent is left due for the sweeper.
    pub standing: Option<Standing>,
    pub reply: Option<(Idempotency, Vec<u8>)>,
}

impl Append {
    pub fn changes(&self) -> &[notices::Change] {
        self.standing.as_ref().map_or(&[], |standing| &standing.changes)
    }
}

/// Writes all of each, or nothing of one whose state has changed since it was read. A row that is locked is about to
/// change, so nothing waits for one, and two batches cannot deadlock. Of two for one agent, one is written.
pub async fn append(db: &mut PgConnection, appends: &[Append]) -> Result<Vec<bool>> {
    let numbered = || (1_i64..).zip(appends);
    let events = Vec::from_iter(
        numbered().flat_map(|(n, it)| (it.read_events + 1..).zip(&it.events).map(move |event| (n, event))),
    );
    let replies = Vec::from_iter(numbered().filter_map(|(n, append)| Some((n, append.reply.as_ref()?))));
    let verdicts = Vec::from_iter(
        numbered()
            .flat_map(|(n, it)| it.changes().iter().filter_map(move |change| Some((n, change.verdict.as_ref()?)))),
    );
    let standings = column(appends, |append| append.standing.as_ref());
    let written: Vec<i64> = sqlx::query_scalar(
        "WITH new AS (
             SELECT new.* FROM unnest(
                 (SELECT $1::uuid[]), (SELECT $2::bigint[]), (SELECT $3::timestamptz[]), (SELECT $4::bigint[]),
                 (SELECT $5::bytea[]), (SELECT $6::timestamptz[]), (SELECT $7::bytea[]), (SELECT $8::integer[]),
                 (SELECT $9::timestamptz[]), (SELECT $10::integer[]), (SELECT $11::text[]), (SELECT $12::integer[]),
                 (SELECT $13::bytea[]), (SELECT $14::integer[]), (SELECT $15::timestamptz[])
             ) WITH ORDINALITY AS new (
                 agent_id, read_events, read_assessed_at, events, ledger, last_check_in_at, summary, rulebook_version,
                 assessed_at, health, health_reason, removals_to_confirm, verdicts, open_asks, reassess_at, n
             ) JOIN ingest.states s USING (agent_id)
             WHERE s.events = read_events AND s.assessed_at IS NOT DISTINCT FROM read_assessed_at
             FOR NO KEY UPDATE OF s SKIP LOCKED
         ), written AS (
             UPDATE ingest.states s SET
                 events = new.events, ledger = new.ledger, reassess_at = new.reassess_at, claimed_until = NULL,
                 last_check_in_at = coalesce(new.last_check_in_at, s.last_check_in_at),
                 summary_events = CASE WHEN new.summary IS NULL THEN s.summary_events ELSE new.events END,
                 summary = coalesce(new.summary, s.summary),
                 rulebook_version = coalesce(new.rulebook_version, s.rulebook_version),
                 assessed_at = coalesce(new.assessed_at, s.assessed_at),
                 health = coalesce(new.health, s.health),
                 health_reason = coalesce(new.health_reason, s.health_reason),
                 removals_to_confirm = coalesce(new.removals_to_confirm, s.removals_to_confirm),
                 verdicts = coalesce(new.verdicts, s.verdicts),
                 open_asks = coalesce(new.open_asks, s.open_asks)
             FROM new WHERE s.agent_id = new.agent_id RETURNING n, s.agent_id
         ), events AS (
             INSERT INTO ingest.events (agent_id, position, body, check_in)
             SELECT agent_id, position, body, check_in FROM written JOIN unnest(
                 (SELECT $16::bigint[]), (SELECT $17::bigint[]), (SELECT $18::bytea[]), (SELECT $19::bigint[])
             ) AS event (n, position, body, check_in) USING (n)
         ), replies AS (
             INSERT INTO ingest.replies (agent_id, idempotency_key, request_hash, reply)
             SELECT agent_id, key, request_hash, reply FROM written JOIN unnest(
                 (SELECT $20::bigint[]), (SELECT $21::text[]), (SELECT $22::bytea[]), (SELECT $23::bytea[])
             ) AS first (n, key, request_hash, reply) USING (n)
         ), verdicts AS (
             UPDATE ingest.item_choices c SET verdict = earned.verdict FROM written JOIN unnest(
                 (SELECT $24::bigint[]), (SELECT $25::text[]), (SELECT $26::integer[])
             ) AS earned (n, item_id, verdict) USING (n)
             WHERE c.agent_id = written.agent_id AND c.item_id = earned.item_id
         )
         SELECT n FROM written",
    )
    .bind(column(appends, |it| it.agent_id))
    .bind(column(appends, |it| it.read_events))
    .bind(column(appends, |it| it.read_assessed_at))
    .bind(column(appends, |it| it.read_events + it.events.len() as i64))
    .bind(column(appends, |it| &it.ledger))
    .bind(column(appends, |it| it.last_check_in_at))
    .bind(column(&standings, |it| it.map(|it| &it.summary)))
    .bind(column(&standings, |it| it.map(|it| it.rulebook_version)))
    .bind(column(&standings, |it| it.map(|it| it.assessed_at)))
    .bind(column(&standings, |it| it.map(|it| it.health)))
    .bind(column(&standings, |it| it.map(|it| &it.health_reason)))
    .bind(column(&standings, |it| it.map(|it| it.removals_to_confirm)))
    .bind(column(&standings, |it| it.map(|it| &it.verdicts)))
    .bind(column(&standings, |it| it.map(|it| it.open_asks)))
    .bind(column(&standings, |it| it.map_or_else(|| Some(muster_common::now()), |it| it.holds_until)))
    .bind(column(&events, |(n, _)| n))
    .bind(column(&events, |(_, (position, _))| position))
    .bind(column(&events, |(_, (_, (body, _)))| body))
    .bind(column(&events, |(_, (_, (_, check_in)))| check_in))
    .bind(column(&replies, |(n, _)| n))
    .bind(column(&replies, |(_, (sent, _))| &sent.key))
    .bind(column(&replies, |(_, (sent, _))| sent.request_hash))
    .bind(column(&replies, |(_, (_, reply))| reply))
    .bind(column(&verdicts, |(n, _)| n))
    .bind(column(&verdicts, |(_, (item, _))| item))
    .bind(column(&verdicts, |(_, (_, verdict))| verdict))
    .fetch_all(db)
    .await?;
    Ok(numbered().map(|(n, _)| written.contains(&n)).collect())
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
