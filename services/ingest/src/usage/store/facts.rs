//! The SQL of facts, by which a record that comes again is recognised.

use std::collections::HashMap;

use muster_common::{Result, storage::batch::column};
use muster_otlp::FactId;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::{
    ids::AgentId,
    usage::merge::{EncodedFact, FactKey, StoredFact},
};

/// How many days after its last arrival a fact is remembered.
const DAYS_KEPT: i32 = 30;

/// Returns those of the facts that are stored.
pub async fn load(tx: &mut PgConnection, keys: &[FactKey]) -> Result<HashMap<FactKey, StoredFact>> {
    // The LIMIT makes the planner look up each fact, and not read all of its agent's.
    let rows = sqlx::query!(
        r#"SELECT sent.agent_id AS "agent_id!: AgentId", sent.id AS "id!", body, received_on
           FROM unnest((SELECT $1::uuid[]), (SELECT $2::uuid[])) AS sent (agent_id, id)
           CROSS JOIN LATERAL (
               SELECT body, received_on
               FROM ingest.usage_facts
               WHERE agent_id = sent.agent_id AND id = sent.id
               LIMIT 1
           ) AS stored"#,
        &column(keys, |key| key.agent.as_uuid()),
        &column(keys, |key| Uuid::from_bytes(key.id.0)),
    )
    .fetch_all(tx)
    .await?;

    let today = muster_common::now().date_naive();
    let facts = rows.into_iter().map(|row| {
        let key = FactKey {
            agent: row.agent_id,
            id: FactId(row.id.into_bytes()),
        };
        let fact = StoredFact {
            body: row.body,
            received_today: row.received_on >= today,
        };
        (key, fact)
    });
    Ok(facts.collect())
}

pub async fn insert(tx: &mut PgConnection, facts: &[EncodedFact]) -> Result<()> {
    if facts.is_empty() {
        return Ok(());
    }

    sqlx::query!(
        "INSERT INTO ingest.usage_facts (agent_id, id, body, received_on)
         SELECT agent_id, id, body, $4
         FROM unnest((SELECT $1::uuid[]), (SELECT $2::uuid[]), (SELECT $3::bytea[]))
             AS new (agent_id, id, body)",
        &column(facts, |fact| fact.key.agent.as_uuid()),
        &column(facts, |fact| Uuid::from_bytes(fact.key.id.0)),
        &column(facts, |fact| fact.body.as_slice()) as &[&[u8]],
        muster_common::now().date_naive(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Replaces stored facts. One that expired after it was loaded is stored again.
pub async fn update(tx: &mut PgConnection, facts: &[EncodedFact]) -> Result<()> {
    if facts.is_empty() {
        return Ok(());
    }

    sqlx::query!(
        "INSERT INTO ingest.usage_facts (agent_id, id, body, received_on)
         SELECT agent_id, id, body, $4
         FROM unnest((SELECT $1::uuid[]), (SELECT $2::uuid[]), (SELECT $3::bytea[]))
             AS changed (agent_id, id, body)
         ON CONFLICT (agent_id, id) DO UPDATE
         SET body = excluded.body,
             received_on = excluded.received_on",
        &column(facts, |fact| fact.key.agent.as_uuid()),
        &column(facts, |fact| Uuid::from_bytes(fact.key.id.0)),
        &column(facts, |fact| fact.body.as_slice()) as &[&[u8]],
        muster_common::now().date_naive(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Deletes some old facts, and returns how many.
pub async fn delete_expired(db: &PgPool) -> Result<u64> {
    let deleted = sqlx::query!(
        "DELETE FROM ingest.usage_facts
         WHERE ctid = ANY(ARRAY(
             SELECT ctid
             FROM ingest.usage_facts
             WHERE received_on < $1::date - $2::integer
             ORDER BY received_on
             LIMIT 10000
             FOR UPDATE SKIP LOCKED
         ))",
        muster_common::now().date_naive(),
        DAYS_KEPT,
    )
    .execute(db)
    .await?;
    Ok(deleted.rows_affected())
}
