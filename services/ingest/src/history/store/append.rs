//! The single statement that appends to a batch of histories.
//!
//! Postgres would prepare to run even a part that has nothing to do, so the statement is put
//! together at run time from the parts that a batch needs. The compiler therefore cannot check it.
//!
//! Appends are numbered from 1. An array with an element for each append is read by that number.
//! The rows of which an append can have several each carry the number.

use chrono::{DateTime, Utc};
use muster_common::{Result, idempotency::Idempotency, storage::batch::column};
use prost::Message;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, postgres::PgArguments, query::QueryScalar};

use crate::{
    feed::event::{AgentEvent, Entry},
    history::{changes::ChangedItem, state::StoredAssessment},
    ids::AgentId,
};

const WITH: &str = "WITH";

/// Finds the rows that [`VERDICTS`] will update, and locks those that nobody else has locked.
const LOCK_ITEM_CHOICES: &str = "
    choices AS (
        SELECT number, verdict, doubted, row_id,
               EXISTS (
                   SELECT FROM ingest.item_choices
                   WHERE ctid = row_id
                   FOR NO KEY UPDATE SKIP LOCKED
               ) AS is_ours
        FROM unnest((SELECT $27), (SELECT $28), (SELECT $29), (SELECT $30))
            AS changed (number, item_id, verdict, doubted)
        CROSS JOIN LATERAL (
            SELECT ctid AS row_id
            FROM ingest.item_choices
            WHERE agent_id = $1[changed.number] AND item_id = changed.item_id
            OFFSET 0
        ) AS found
    ),";

/// Locks the states that are as their writers expect, and passes over those that are locked.
///
/// So the statement waits for no row: one agent cannot hold up its batch, nor two batches deadlock.
const LOCK_STATES: &str = "
    locked AS (
        SELECT number::integer, row_id
        FROM unnest((SELECT $1)) WITH ORDINALITY AS agent (id, number)
        CROSS JOIN LATERAL (
            SELECT ctid AS row_id
            FROM ingest.states
            WHERE agent_id = agent.id
              AND events = $2[number]
              AND assessed_at IS NOT DISTINCT FROM $3[number]
            FOR NO KEY UPDATE SKIP LOCKED
        ) AS state";

/// Continues [`LOCK_STATES`], and passes over an agent that has an item which someone has locked.
const WITHOUT_LOCKED_ITEMS: &str = "
        WHERE number <> ALL(ARRAY(SELECT number FROM choices WHERE NOT is_ours))";

/// Updates the locked states, and inserts their events.
///
/// A row is found again by its `ctid`, which spares a second search of the index. A state that has
/// changed since the statement began is not found, so its writer starts again.
const STATES_AND_EVENTS: &str = "
    ), written AS (
        UPDATE ingest.states SET
            events = new.event_count,
            ledger = new.ledger,
            last_check_in_at = coalesce(new.last_check_in_at, states.last_check_in_at),
            summary_events = CASE
                WHEN new.summary IS NULL THEN states.summary_events
                ELSE new.event_count
            END,
            summary = coalesce(new.summary, states.summary),
            rulebook_version = coalesce(new.rulebook_version, states.rulebook_version),
            assessed_at = coalesce(new.assessed_at, states.assessed_at),
            health = coalesce(new.health, states.health),
            health_reason = coalesce(new.health_reason, states.health_reason),
            removals_to_confirm = coalesce(new.removals_to_confirm, states.removals_to_confirm),
            verdicts = coalesce(new.verdicts, states.verdicts),
            open_asks = coalesce(new.open_asks, states.open_asks),
            suggested_removals = coalesce(new.suggested_removals, states.suggested_removals),
            overview = coalesce(new.overview, states.overview),
            attention = coalesce(new.attention, states.attention),
            attention_degree = coalesce(new.attention_degree, states.attention_degree),
            reassess_at = new.reassess_at,
            claimed_until = NULL
        FROM (
            SELECT row_id,
                   number,
                   $4[number] AS event_count,
                   $5[number] AS ledger,
                   $6[number] AS last_check_in_at,
                   $7[number] AS summary,
                   $8[number] AS rulebook_version,
                   $9[number] AS assessed_at,
                   $10[number] AS health,
                   $11[number] AS health_reason,
                   $12[number] AS removals_to_confirm,
                   $13[number] AS verdicts,
                   $14[number] AS open_asks,
                   $15[number] AS reassess_at,
                   $16[number] AS suggested_removals,
                   $17[number] AS overview,
                   $18[number] AS attention,
                   $19[number] AS attention_degree
            FROM locked
        ) AS new
        WHERE states.ctid = new.row_id
        RETURNING new.number, states.agent_id, states.team
    ), untotaled AS (
        INSERT INTO ingest.untotaled (agent_id) SELECT agent_id FROM written
    ), events AS (
        INSERT INTO ingest.events (agent_id, position, body, check_in)
        SELECT agent_id, position, body, check_in
        FROM written
        JOIN unnest((SELECT $20), (SELECT $21), (SELECT $22), (SELECT $23))
            AS event (number, position, body, check_in) USING (number)
    )";

/// Stores the replies of the appends that came with an idempotency key.
const REPLIES: &str = ", replies AS (
        INSERT INTO ingest.replies (agent_id, idempotency_key, request_hash, reply)
        SELECT agent_id,
               $24[number] AS idempotency_key,
               $25[number] AS request_hash,
               $26[number] AS reply
        FROM written
        WHERE $24[number] IS NOT NULL
    )";

/// Saves the verdicts that have changed.
const VERDICTS: &str = ", verdicts AS (
        UPDATE ingest.item_choices
        SET verdict = choices.verdict, doubted = choices.doubted
        FROM written
        JOIN choices USING (number)
        WHERE item_choices.ctid = choices.row_id
    )";

/// Adds what people are told of to the feed.
const FEED: &str = ", named AS MATERIALIZED (
        SELECT number, agent_id, team, (SELECT name FROM ingest.actors WHERE id = agent_id)
        FROM written
        WHERE number = ANY((SELECT $31)::integer[])
    ), feed AS (
        INSERT INTO ingest.new_fleet_events
            (type, agent_id, name, team, subject, old_value, new_value, text)
        SELECT type, agent_id, name, team, subject, old_value, new_value, text
        FROM named
        JOIN unnest(
            (SELECT $31), (SELECT $32), (SELECT $33), (SELECT $34), (SELECT $35), (SELECT $36)
        ) WITH ORDINALITY AS told (number, type, subject, old_value, new_value, text, place)
            USING (number)
        ORDER BY place
    )";

const WRITTEN_NUMBERS: &str = " SELECT number FROM written";

/// New events for one history, with the state that follows from them.
pub struct Append {
    pub agent_id: AgentId,
    /// The `event_count` of the state that this was worked out from.
    pub expected_event_count: i64,
    /// The `assessed_at` of that state.
    pub expected_assessed_at: Option<DateTime<Utc>>,
    pub events: Vec<EncodedEvent>,
    pub ledger: Vec<u8>,
    /// `None` leaves the stored time as it is.
    pub last_check_in_at: Option<DateTime<Utc>>,
    /// `None` leaves the stored assessment as it is, and makes the agent due for a new one.
    pub assessment: Option<StoredAssessment>,
    pub reply: Option<NewReply>,
    /// What people are told of the events, and of the changes that they make.
    pub told: Vec<AgentEvent>,
}

pub struct EncodedEvent {
    pub body: Vec<u8>,
    /// For a submission, the check-in that it goes into.
    pub check_in_number: Option<i64>,
}

/// A reply to store, so that a retry of its request gets it too.
pub struct NewReply {
    pub idempotency: Idempotency,
    pub encoded: Vec<u8>,
}

impl Append {
    pub fn new_event_count(&self) -> i64 {
        self.expected_event_count + self.events.len() as i64
    }

    fn reassess_at(&self) -> Option<DateTime<Utc>> {
        match &self.assessment {
            Some(stored) => stored.holds_until,
            None => Some(muster_common::now()),
        }
    }
}

/// Returns whether each append was written.
///
/// An append is written whole, or not at all if its state is locked or has changed since it was
/// read. Of two for the same agent, only one is written.
pub async fn append_all(connection: &mut PgConnection, appends: &[Append]) -> Result<Vec<bool>> {
    let events = event_rows(appends);
    let verdicts = verdict_rows(appends);
    let feed = feed_rows(appends);

    let mut parts = vec![WITH];
    if verdicts.is_empty() {
        parts.push(LOCK_STATES);
    } else {
        parts.extend([LOCK_ITEM_CHOICES, LOCK_STATES, WITHOUT_LOCKED_ITEMS]);
    }
    parts.push(STATES_AND_EVENTS);
    if appends.iter().any(|append| append.reply.is_some()) {
        parts.push(REPLIES);
    }
    if !verdicts.is_empty() {
        parts.push(VERDICTS);
    }
    if !feed.is_empty() {
        parts.push(FEED);
    }
    parts.push(WRITTEN_NUMBERS);

    // The arrays of a part that is left out are bound too, so that every parameter keeps its place.
    let mut statement: Statement<'_> = sqlx::query_scalar(AssertSqlSafe(parts.concat()));
    statement = bind_states(statement, appends);
    statement = bind_events(statement, &events);
    statement = bind_replies(statement, appends);
    statement = bind_verdicts(statement, &verdicts);
    statement = bind_feed(statement, &feed);

    let written = statement.fetch_all(connection).await?;
    Ok(numbered(appends)
        .map(|(number, _)| written.contains(&number))
        .collect())
}

fn numbered(appends: &[Append]) -> impl Iterator<Item = (i32, &Append)> {
    (1..).zip(appends)
}

struct EventRow<'a> {
    append_number: i32,
    position: i64,
    event: &'a EncodedEvent,
}

fn event_rows(appends: &[Append]) -> Vec<EventRow<'_>> {
    let mut rows = Vec::new();
    for (append_number, append) in numbered(appends) {
        let positions = append.expected_event_count + 1..;
        for (position, event) in positions.zip(&append.events) {
            rows.push(EventRow {
                append_number,
                position,
                event,
            });
        }
    }
    rows
}

struct VerdictRow<'a> {
    append_number: i32,
    item: &'a ChangedItem,
}

fn verdict_rows(appends: &[Append]) -> Vec<VerdictRow<'_>> {
    let mut rows = Vec::new();
    for (append_number, append) in numbered(appends) {
        let Some(stored) = &append.assessment else {
            continue;
        };
        for item in &stored.changes.items {
            rows.push(VerdictRow {
                append_number,
                item,
            });
        }
    }
    rows
}

struct FeedRow {
    append_number: i32,
    entry: Entry,
}

fn feed_rows(appends: &[Append]) -> Vec<FeedRow> {
    let mut rows = Vec::new();
    for (append_number, append) in numbered(appends) {
        for event in &append.told {
            rows.push(FeedRow {
                append_number,
                entry: event.entry(),
            });
        }
    }
    rows
}

type Statement<'q> = QueryScalar<'q, Postgres, i32, PgArguments>;

/// Binds `$1` to `$19`.
fn bind_states<'q>(statement: Statement<'q>, appends: &'q [Append]) -> Statement<'q> {
    let removals_to_confirm = assessment_column(appends, |stored| stored.removals_to_confirm);
    let suggested_removals = assessment_column(appends, |stored| stored.suggested_removals);
    let overviews = assessment_column(appends, |stored| stored.changes.overview.encode_to_vec());

    statement
        .bind(column(appends, |append| append.agent_id)) // $1
        .bind(column(appends, |append| append.expected_event_count)) // $2
        .bind(column(appends, |append| append.expected_assessed_at)) // $3
        .bind(column(appends, Append::new_event_count)) // $4
        .bind(column(appends, |append| &append.ledger)) // $5
        .bind(column(appends, |append| append.last_check_in_at)) // $6
        .bind(assessment_column(appends, |stored| &stored.summary)) // $7
        .bind(assessment_column(appends, |stored| stored.rulebook_version)) // $8
        .bind(assessment_column(appends, |stored| stored.assessed_at)) // $9
        .bind(assessment_column(appends, |stored| stored.health)) // $10
        .bind(assessment_column(appends, |stored| &stored.health_reason)) // $11
        .bind(removals_to_confirm) // $12
        .bind(assessment_column(appends, |stored| &stored.verdicts)) // $13
        .bind(assessment_column(appends, |stored| stored.open_asks)) // $14
        .bind(column(appends, Append::reassess_at)) // $15
        .bind(suggested_removals) // $16
        .bind(overviews) // $17
        .bind(assessment_column(appends, |stored| stored.attention.rank)) // $18
        .bind(assessment_column(appends, |stored| stored.attention.degree)) // $19
}

/// Binds `$20` to `$23`.
fn bind_events<'q>(statement: Statement<'q>, rows: &'q [EventRow<'_>]) -> Statement<'q> {
    statement
        .bind(column(rows, |row| row.append_number))
        .bind(column(rows, |row| row.position))
        .bind(column(rows, |row| &row.event.body))
        .bind(column(rows, |row| row.event.check_in_number))
}

/// Binds `$24` to `$26`.
fn bind_replies<'q>(statement: Statement<'q>, appends: &'q [Append]) -> Statement<'q> {
    statement
        .bind(reply_column(appends, |reply| &reply.idempotency.key))
        .bind(reply_column(appends, |reply| {
            reply.idempotency.request_hash
        }))
        .bind(reply_column(appends, |reply| &reply.encoded))
}

/// Binds `$27` to `$30`.
fn bind_verdicts<'q>(statement: Statement<'q>, rows: &'q [VerdictRow<'_>]) -> Statement<'q> {
    statement
        .bind(column(rows, |row| row.append_number))
        .bind(column(rows, |row| &row.item.item_id))
        .bind(column(rows, |row| row.item.verdict))
        .bind(column(rows, |row| row.item.doubted))
}

/// Binds `$31` to `$36`.
fn bind_feed<'q>(statement: Statement<'q>, rows: &'q [FeedRow]) -> Statement<'q> {
    statement
        .bind(column(rows, |row| row.append_number))
        .bind(column(rows, |row| &row.entry.event_type))
        .bind(column(rows, |row| &row.entry.subject))
        .bind(column(rows, |row| &row.entry.from))
        .bind(column(rows, |row| &row.entry.to))
        .bind(column(rows, |row| &row.entry.text))
}

/// One field of each append's assessment, which is null for an append that has none.
fn assessment_column<'a, T>(
    appends: &'a [Append],
    field: impl Fn(&'a StoredAssessment) -> T,
) -> Vec<Option<T>> {
    column(appends, |append| append.assessment.as_ref().map(&field))
}

/// One field of each append's reply, which is null for an append that has none.
fn reply_column<'a, T>(appends: &'a [Append], field: impl Fn(&'a NewReply) -> T) -> Vec<Option<T>> {
    column(appends, |append| append.reply.as_ref().map(&field))
}
