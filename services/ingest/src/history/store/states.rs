//! Each agent's one row of state.

use chrono::{DateTime, Utc};
use muster_common::{
    Result,
    batch::Batcher,
    storage::{
        batch::{column, in_order},
        db,
    },
};
use sqlx::{FromRow, PgConnection, PgPool, Row, postgres::PgRow};
use uuid::Uuid;

use super::append::{Append, append};
use crate::{agents::access::no_such_agent, history::changes as notices};

#[derive(sqlx::FromRow)]
pub struct AgentState {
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
pub struct StateStore {
    loads: Batcher<(Uuid, Option<String>), Option<AgentState>>,
    appends: Batcher<Append, bool>,
}

impl StateStore {
    pub fn new(db: &PgPool) -> Self {
        StateStore {
            loads: Batcher::on(db, (), |db, (), asked| Box::pin(load(db, asked))),
            appends: Batcher::on(db, (), |db, (), appends| Box::pin(append(db, appends))),
        }
    }

    pub async fn load(&self, agent: Uuid, idempotency_key: Option<&str>) -> Result<AgentState> {
        self.loads
            .call((agent, idempotency_key.map(String::from)))
            .await?
            .ok_or_else(no_such_agent)
    }

    /// Returns once it is durable, or false when the state has changed since it was read.
    pub async fn append(&self, append: Append) -> Result<bool> {
        self.appends.call(append).await
    }
}

/// One statement reads the state and the stored reply, so a reply that is missing here can only be written by an
/// append that also makes this state out of date.
async fn load(
    db: &mut PgConnection,
    asked: &[(Uuid, Option<String>)],
) -> Result<Vec<Option<AgentState>>> {
    let query = sqlx::query(
        "SELECT n, s.agent_id, events, ledger, summary, summary_events, rulebook_version, assessed_at, reassess_at,
                health, verdicts, EXISTS (TABLE ingest.webhooks) AS subscribed, request_hash, reply
         FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (agent_id, n)
         JOIN ingest.states s USING (agent_id)
         LEFT JOIN LATERAL (
             SELECT request_hash, reply FROM ingest.replies
             WHERE ($2::text[])[n] IS NOT NULL AND agent_id = asked.agent_id AND idempotency_key = $2[n] LIMIT 1
         ) first ON true",
    );
    let query = query
        .bind(column(asked, |(agent, _)| agent))
        .bind(column(asked, |(_, key)| key));
    let rows = query
        .try_map(|row: PgRow| Ok((row.try_get(0)?, AgentState::from_row(&row)?)))
        .fetch_all(db)
        .await?;
    Ok(in_order(asked.len(), rows))
}

/// What is kept of an assessment of the whole history.
pub struct StoredAssessment {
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

/// Keeps a fresh assessment, unless the history has grown or another was kept since `read`.
pub async fn save_standing(
    db: &PgPool,
    read: &AgentState,
    standing: &StoredAssessment,
) -> Result<()> {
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
