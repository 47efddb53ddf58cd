//! The single statement that appends to histories.

use chrono::{DateTime, Utc};
use muster_common::{Result, idempotency::Idempotency, storage::batch::column};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::states::StoredAssessment;
use crate::history::changes as notices;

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
    pub standing: Option<StoredAssessment>,
    pub reply: Option<(Idempotency, Vec<u8>)>,
}

impl Append {
    pub fn changes(&self) -> &[notices::Change] {
        self.standing
            .as_ref()
            .map_or(&[], |standing| &standing.changes)
    }
}

/// Rows are taken in one order, so that two batches cannot deadlock.
const STATES_AND_EVENTS: &str = "WITH written AS (
    UPDATE ingest.states s SET
        events = $4[n], ledger = $5[n], last_check_in_at = coalesce($6[n], last_check_in_at),
        summary_events = CASE WHEN $7[n] IS NULL THEN summary_events ELSE $4[n] END,
        summary = coalesce($7[n], summary), rulebook_version = coalesce($8[n], rulebook_version),
        assessed_at = coalesce($9[n], assessed_at), health = coalesce($10[n], health),
        health_reason = coalesce($11[n], health_reason), removals_to_confirm = coalesce($12[n], removals_to_confirm),
        verdicts = coalesce($13[n], verdicts), open_asks = coalesce($14[n], open_asks),
        reassess_at = $15[n], claimed_until = NULL
    FROM (SELECT id, n::integer FROM unnest((SELECT $1)) WITH ORDINALITY AS new (id, n) ORDER BY id) new
    WHERE agent_id = id AND events = $2[n] AND assessed_at IS NOT DISTINCT FROM $3[n]
    RETURNING n, agent_id
), events AS (
    INSERT INTO ingest.events (agent_id, position, body, check_in)
    SELECT agent_id, position, body, check_in FROM written
    JOIN unnest((SELECT $16), (SELECT $17), (SELECT $18), (SELECT $19)) AS event (n, position, body, check_in) USING (n)
)";
const REPLIES: &str = ", replies AS (
    INSERT INTO ingest.replies (agent_id, idempotency_key, request_hash, reply)
    SELECT agent_id, $20[n], $21[n], $22[n] FROM written WHERE $20[n] IS NOT NULL
)";
const VERDICTS: &str = ", verdicts AS (
    UPDATE ingest.item_choices c SET verdict = earned.verdict FROM written
    JOIN unnest((SELECT $23), (SELECT $24), (SELECT $25)) AS earned (n, item_id, verdict) USING (n)
    WHERE c.agent_id = written.agent_id AND c.item_id = earned.item_id
)";

/// Writes all of each, or nothing of one whose state has changed since it was read. Of two for one agent, one is written.
pub async fn append(db: &mut PgConnection, appends: &[Append]) -> Result<Vec<bool>> {
    let numbered = || (1_i32..).zip(appends);
    let events = Vec::from_iter(numbered().flat_map(|(n, it)| {
        (it.read_events + 1..)
            .zip(&it.events)
            .map(move |event| (n, event))
    }));
    let verdicts = Vec::from_iter(numbered().flat_map(|(n, it)| {
        it.changes()
            .iter()
            .filter_map(move |change| Some((n, change.verdict.as_ref()?)))
    }));
    let standings = column(appends, |append| append.standing.as_ref());
    let replies = column(appends, |append| append.reply.as_ref());
    // Postgres would prepare to run a part that has nothing to do.
    let sql = [
        STATES_AND_EVENTS,
        if replies.iter().any(Option::is_some) {
            REPLIES
        } else {
            ""
        },
        if verdicts.is_empty() { "" } else { VERDICTS },
        " SELECT n FROM written",
    ];
    let written: Vec<i32> = sqlx::query_scalar(AssertSqlSafe(sql.concat()))
        .bind(column(appends, |it| it.agent_id))
        .bind(column(appends, |it| it.read_events))
        .bind(column(appends, |it| it.read_assessed_at))
        .bind(column(appends, |it| {
            it.read_events + it.events.len() as i64
        }))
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
        .bind(column(&standings, |it| {
            it.map_or_else(|| Some(muster_common::now()), |it| it.holds_until)
        }))
        .bind(column(&events, |(n, _)| n))
        .bind(column(&events, |(_, (position, _))| position))
        .bind(column(&events, |(_, (_, (body, _)))| body))
        .bind(column(&events, |(_, (_, (_, check_in)))| check_in))
        .bind(column(&replies, |it| it.map(|(sent, _)| &sent.key)))
        .bind(column(&replies, |it| it.map(|(sent, _)| sent.request_hash)))
        .bind(column(&replies, |it| it.map(|(_, reply)| reply)))
        .bind(column(&verdicts, |(n, _)| n))
        .bind(column(&verdicts, |(_, (item, _))| item))
        .bind(column(&verdicts, |(_, (_, verdict))| verdict))
        .fetch_all(db)
        .await?;
    Ok(numbered().map(|(n, _)| written.contains(&n)).collect())
}
