//! The SQL of how far the totals have read each agent's history.

use std::collections::BTreeMap;

use muster_common::{Result, paging::MAX_PAGE_BYTES, storage::batch::column};
use muster_proto::rules::v1::Event;
use prost::Message;
use sqlx::PgConnection;

use super::RowId;
use crate::{
    ids::AgentId,
    totals::{
        measures::platform_name,
        reading::{Cursor, StoredEvent},
    },
};

/// The most events that one round reads.
const ROUND_EVENTS: i64 = 4000;

pub struct Agent {
    pub team: String,
    pub platform: String,
    /// The canonical name of the model in its profile.
    pub declared_model: Option<String>,
    pub cursor: Cursor,
    pub read_events: i64,
    event_count: i64,
    /// Its place in the queue.
    place: i64,
    /// Where its row is, if it has one.
    row_id: Option<RowId>,
}

impl Agent {
    pub fn is_read_to_end(&self) -> bool {
        self.read_events >= self.event_count
    }

    fn model(&self) -> &str {
        let model = self
            .declared_model
            .as_ref()
            .or(self.cursor.observed_model.as_ref());
        model.map_or(muster_models::UNKNOWN, String::as_str)
    }
}

/// Returns those of the agents that have not been deleted. `ids` are in the order of the queue.
pub async fn load(tx: &mut PgConnection, ids: &[AgentId]) -> Result<BTreeMap<AgentId, Agent>> {
    let rows = sqlx::query!(
        r#"SELECT states.agent_id AS "id: AgentId", team, states.events,
                  agents.model, agents.platform,
                  totaled.events AS "read_events?", totaled.cursor AS "cursor?",
                  totaled.row_id::text AS "row_id: RowId", place AS "place!"
           FROM (
               SELECT * FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (agent_id, place)
               ORDER BY agent_id
           ) AS asked
           CROSS JOIN LATERAL (
               SELECT agent_id, team, events FROM ingest.states
               WHERE agent_id = asked.agent_id OFFSET 0
           ) AS states
           CROSS JOIN LATERAL (
               SELECT model, platform FROM ingest.agents WHERE id = asked.agent_id OFFSET 0
           ) AS agents
           LEFT JOIN LATERAL (
               SELECT ctid AS row_id, events, cursor FROM ingest.totaled_agents
               WHERE agent_id = asked.agent_id OFFSET 0
           ) AS totaled ON true"#,
        ids as &[AgentId],
    )
    .fetch_all(tx)
    .await?;

    let mut agents = BTreeMap::new();
    for row in rows {
        let agent = Agent {
            team: row.team,
            platform: platform_name(&row.platform.unwrap_or_default()),
            declared_model: row.model.as_deref().map(muster_models::canonical),
            cursor: Cursor::decode(&row.cursor.unwrap_or_default()[..])?,
            read_events: row.read_events.unwrap_or(0),
            event_count: row.events,
            place: row.place,
            row_id: row.row_id,
        };
        agents.insert(row.id, agent);
    }
    Ok(agents)
}

/// Returns the agents' next events, each agent's oldest first, as many as one round takes.
pub async fn unread_events(
    tx: &mut PgConnection,
    agents: &BTreeMap<AgentId, Agent>,
) -> Result<Vec<(AgentId, StoredEvent)>> {
    struct Wanted {
        agent: AgentId,
        after: i64,
        last: i64,
    }

    // Those with the least to read go first, so that a long import holds up no check-in's totals.
    let mut behind: Vec<_> = agents
        .iter()
        .filter(|(_, agent)| !agent.is_read_to_end())
        .collect();
    behind.sort_by_key(|(_, agent)| (agent.event_count - agent.read_events, agent.place));

    let mut room = ROUND_EVENTS;
    let mut wanted = Vec::new();
    for (id, agent) in behind {
        let count = room.min(agent.event_count - agent.read_events);
        if count == 0 {
            break;
        }
        room -= count;
        wanted.push(Wanted {
            agent: *id,
            after: agent.read_events,
            last: agent.read_events + count,
        });
    }

    let rows = sqlx::query!(
        r#"SELECT agent_id AS "agent_id!: AgentId", position, check_in, body
           FROM (
               SELECT number, agent_id, position, check_in, body,
                      sum(length(body)) OVER (ORDER BY number, position) - length(body)
                          AS bytes_before
               FROM unnest((SELECT $1::uuid[]), (SELECT $2::bigint[]), (SELECT $3::bigint[]))
                   WITH ORDINALITY AS wanted (agent_id, after, last, number)
               CROSS JOIN LATERAL (
                   SELECT position, check_in, body
                   FROM ingest.events
                   WHERE agent_id = wanted.agent_id AND position > after AND position <= last
                   OFFSET 0
               ) AS events
           ) AS sized
           WHERE bytes_before < $4
           ORDER BY number, position"#,
        column(&wanted, |wanted| wanted.agent) as Vec<AgentId>,
        &column(&wanted, |wanted| wanted.after),
        &column(&wanted, |wanted| wanted.last),
        MAX_PAGE_BYTES as i64,
    )
    .fetch_all(tx)
    .await?;

    let events = rows.into_iter().map(|row| {
        let event = StoredEvent {
            position: row.position,
            check_in_number: row.check_in,
            // An event that cannot be read must not stop everyone's totals.
            event: Event::decode(&row.body[..]).unwrap_or_default(),
        };
        (row.agent_id, event)
    });
    Ok(events.collect())
}

pub async fn save(tx: &mut PgConnection, agents: &BTreeMap<AgentId, Agent>) -> Result<()> {
    let agents = Vec::from_iter(agents);

    sqlx::query!(
        "WITH new AS (
             SELECT * FROM unnest(
                 (SELECT $1::uuid[]),
                 (SELECT $2::bigint[]),
                 (SELECT $3::text[]),
                 (SELECT $4::text[]),
                 (SELECT $5::bytea[]),
                 (SELECT $6::text[])
             ) AS new (agent_id, events, model, platform, cursor, row_id)
         ), updated AS (
             UPDATE ingest.totaled_agents AS stored
             SET events = new.events,
                 model = new.model,
                 platform = new.platform,
                 cursor = new.cursor
             FROM new
             WHERE stored.ctid = new.row_id::tid
         )
         INSERT INTO ingest.totaled_agents (agent_id, events, model, platform, cursor)
         SELECT agent_id, events, model, platform, cursor FROM new WHERE row_id IS NULL",
        &column(&agents, |(id, _)| id.as_uuid()),
        &column(&agents, |(_, agent)| agent.read_events),
        column(&agents, |(_, agent)| agent.model()) as _,
        column(&agents, |(_, agent)| &agent.platform) as _,
        &column(&agents, |(_, agent)| agent.cursor.encode_to_vec()),
        column(&agents, |(_, agent)| agent
            .row_id
            .as_ref()
            .map(RowId::as_str)) as _,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Deletes what is kept of deleted agents' days. What they added to the totals stays.
pub async fn forget(tx: &mut PgConnection, deleted: &[AgentId]) -> Result<()> {
    if deleted.is_empty() {
        return Ok(());
    }

    sqlx::query!(
        "WITH days AS (DELETE FROM ingest.agent_days WHERE agent_id = ANY($1))
         DELETE FROM ingest.totaled_agents WHERE agent_id = ANY($1)",
        deleted as &[AgentId],
    )
    .execute(tx)
    .await?;
    Ok(())
}
