//! The SQL of what is known of each agent's days.

use std::{collections::BTreeMap, ops::Range};

use chrono::NaiveDate;
use muster_common::{Result, storage::batch::column};
use prost::Message;
use sqlx::{PgConnection, PgPool};

use super::RowId;
use crate::{ids::AgentId, totals::day::DayFacts};

pub(in crate::totals) struct Day {
    pub agent_id: AgentId,
    pub date: NaiveDate,
    pub first_submission: Option<i64>,
    pub last_submission: Option<i64>,
    pub facts: DayFacts,
    /// Where its row is, if it has one.
    pub row_id: Option<RowId>,
}

/// Returns those of the days that are stored.
pub(in crate::totals) async fn load(
    tx: &mut PgConnection,
    keys: &[(AgentId, NaiveDate)],
) -> Result<BTreeMap<(AgentId, NaiveDate), Day>> {
    let rows = sqlx::query!(
        r#"SELECT stored.agent_id AS "agent_id: AgentId", stored.day,
                  first_submission, last_submission, facts, row_id::text AS "row_id: RowId"
           FROM unnest((SELECT $1::uuid[]), (SELECT $2::date[])) AS asked (agent_id, day)
           CROSS JOIN LATERAL (
               SELECT ctid AS row_id, * FROM ingest.agent_days
               WHERE agent_id = asked.agent_id AND day = asked.day
               OFFSET 0
           ) AS stored"#,
        &column(keys, |(agent, _)| agent.as_uuid()),
        &column(keys, |(_, day)| *day),
    )
    .fetch_all(tx)
    .await?;

    let mut days = BTreeMap::new();
    for row in rows {
        let day = Day {
            agent_id: row.agent_id,
            date: row.day,
            first_submission: row.first_submission,
            last_submission: row.last_submission,
            facts: DayFacts::decode(&row.facts[..])?,
            row_id: row.row_id,
        };
        days.insert((row.agent_id, row.day), day);
    }
    Ok(days)
}

pub(in crate::totals) async fn save(tx: &mut PgConnection, days: &[Day]) -> Result<()> {
    sqlx::query!(
        "WITH new AS (
             SELECT * FROM unnest(
                 (SELECT $1::uuid[]),
                 (SELECT $2::date[]),
                 (SELECT $3::bigint[]),
                 (SELECT $4::bigint[]),
                 (SELECT $5::bytea[]),
                 (SELECT $6::text[])
             ) AS new (agent_id, day, first_submission, last_submission, facts, row_id)
         ), updated AS (
             UPDATE ingest.agent_days AS stored
             SET first_submission = new.first_submission,
                 last_submission = new.last_submission,
                 facts = new.facts
             FROM new
             WHERE stored.ctid = new.row_id::tid
         )
         INSERT INTO ingest.agent_days (agent_id, day, first_submission, last_submission, facts)
         SELECT agent_id, day, first_submission, last_submission, facts
         FROM new
         WHERE row_id IS NULL",
        &column(days, |day| day.agent_id.as_uuid()),
        &column(days, |day| day.date),
        column(days, |day| day.first_submission) as Vec<Option<i64>>,
        column(days, |day| day.last_submission) as Vec<Option<i64>>,
        &column(days, |day| day.facts.encode_to_vec()),
        column(days, |day| day.row_id.as_ref().map(RowId::as_str)) as _,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// The positions at which the check-ins of these days lie in an agent's history.
pub async fn submissions_between(
    db: &PgPool,
    agent: AgentId,
    from: Option<NaiveDate>,
    to: Option<NaiveDate>,
) -> Result<Range<i64>> {
    let found = sqlx::query!(
        r#"SELECT coalesce(min(first_submission), 1) AS "first!",
                  coalesce(max(last_submission), 0) AS "last!"
           FROM ingest.agent_days
           WHERE agent_id = $1
             AND day BETWEEN coalesce($2::date, '-infinity') AND coalesce($3::date, 'infinity')"#,
        agent.as_uuid(),
        from,
        to,
    )
    .fetch_one(db)
    .await?;
    Ok(found.first..found.last + 1)
}
