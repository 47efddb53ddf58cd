//! The SQL of agents' profiles and of the fleet list.

use chrono::{DateTime, Utc};
use muster_common::{Result, auth::KeyHash, ids::ActorId, paging::Page};
use muster_proto::{
    ingest::v1::{Agent, Cadence, HealthCount, RegisterAgentRequest, UpdateAgentRequest},
    rules::v1::Health,
    time::timestamp,
};
use sqlx::{PgConnection, PgPool, Postgres, QueryBuilder};
use uuid::Uuid;

use crate::{errors::no_such_agent, ids::AgentId, listing::Listing};

/// Inserts an agent and returns `id`, unless the registrar has an agent with the profile's
/// `external_id`. Then it returns the id of that one.
pub async fn insert_or_find(
    tx: &mut PgConnection,
    id: AgentId,
    registrar: Option<ActorId>,
    profile: &RegisterAgentRequest,
) -> Result<AgentId> {
    // The update changes nothing. It makes a conflict return the existing row, even one that a
    // concurrent retry has just inserted.
    let stored_id = sqlx::query_scalar!(
        r#"INSERT INTO ingest.agents
               (id, registrar_id, external_id, platform, model, job_type, stage, gaps)
           VALUES
               ($1, $2, $3, nullif($4, ''), nullif($5, ''), nullif($6, ''), nullif($7, ''), $8)
           ON CONFLICT (registrar_id, external_id) DO UPDATE SET gaps = agents.gaps
           RETURNING id AS "id: AgentId""#,
        id.as_uuid(),
        registrar.map(ActorId::as_uuid),
        profile.external_id,
        profile.platform,
        profile.model,
        profile.job_type,
        profile.stage,
        &profile.gaps,
    )
    .fetch_one(tx)
    .await?;
    Ok(stored_id)
}

/// Returns who registered the agent, if anyone with a key did. Fails if there is no such agent.
pub async fn registrar(db: &PgPool, agent: AgentId) -> Result<Option<ActorId>> {
    let found = sqlx::query_scalar!(
        r#"SELECT registrar_id AS "registrar_id: ActorId" FROM ingest.agents WHERE id = $1"#,
        agent.as_uuid(),
    )
    .fetch_optional(db)
    .await?;
    found.ok_or_else(no_such_agent)
}

/// Changes the fields that `change` has. An empty string clears an optional field.
pub async fn update(db: &PgPool, agent: AgentId, change: &UpdateAgentRequest) -> Result<()> {
    sqlx::query!(
        "WITH actor AS (
             UPDATE ingest.actors
             SET name = coalesce($2, name),
                 git_emails = coalesce($3, git_emails)
             WHERE id = $1 AND role = 'agent'
             RETURNING id
         )
         UPDATE ingest.agents
         SET platform = nullif(coalesce($4, platform), ''),
             model = nullif(coalesce($5, model), ''),
             job_type = nullif(coalesce($6, job_type), ''),
             stage = nullif(coalesce($7, stage), ''),
             gaps = coalesce($8, gaps)
         WHERE id = (SELECT id FROM actor)",
        agent.as_uuid(),
        change.name,
        change.git_emails.as_ref().map(|list| &list.values[..]),
        change.platform,
        change.model,
        change.job_type,
        change.stage,
        change.gaps.as_ref().map(|list| &list.values[..]),
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_cadence(db: &PgPool, agent: AgentId, cadence: Cadence) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.agents SET cadence = $2 WHERE id = $1",
        agent.as_uuid(),
        i32::from(cadence),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes the agent with everything that refers to it, and returns the hashes of its keys.
pub async fn delete(db: &PgPool, agent: AgentId) -> Result<Vec<KeyHash>> {
    let hashes = sqlx::query_scalar!(
        r#"DELETE FROM ingest.actors
           WHERE id = $1 AND role = 'agent'
           RETURNING ARRAY(
               SELECT hash FROM ingest.keys WHERE actor_id = $1
           ) AS "hashes!: Vec<KeyHash>""#,
        agent.as_uuid(),
    )
    .fetch_optional(db)
    .await?;
    hashes.ok_or_else(no_such_agent)
}

/// An agent's profile, with its health as last assessed.
#[derive(sqlx::FromRow)]
pub struct AgentRow {
    pub id: AgentId,
    pub name: String,
    git_emails: Vec<String>,
    created_at: DateTime<Utc>,
    external_id: Option<String>,
    platform: Option<String>,
    model: Option<String>,
    pub job_type: Option<String>,
    stage: Option<String>,
    pub gaps: Vec<String>,
    cadence: i32,
    health: i32,
    health_reason: String,
    removals_to_confirm: i32,
    last_check_in_at: Option<DateTime<Utc>>,
    last_observed_at: Option<DateTime<Utc>>,
    reassess_at: Option<DateTime<Utc>>,
}

impl From<AgentRow> for Agent {
    fn from(row: AgentRow) -> Self {
        Agent {
            agent_id: row.id.to_string(),
            name: row.name,
            platform: row.platform,
            model: row.model,
            job_type: row.job_type,
            stage: row.stage,
            gaps: row.gaps,
            git_emails: row.git_emails,
            external_id: row.external_id,
            created_at: Some(timestamp(row.created_at)),
            cadence: row.cadence,
            health: row.health,
            health_reason: row.health_reason,
            health_stale: row
                .reassess_at
                .is_some_and(|due| due <= muster_common::now()),
            last_check_in_at: row.last_check_in_at.map(timestamp),
            removals_to_confirm: row.removals_to_confirm,
            last_observed_at: row.last_observed_at.map(timestamp),
        }
    }
}

pub async fn get(db: &PgPool, agent: AgentId) -> Result<AgentRow> {
    let row = sqlx::query_as!(
        AgentRow,
        "SELECT agents.id, name, git_emails, created_at,
                external_id, platform, model, job_type, stage, gaps, cadence,
                health, health_reason, removals_to_confirm, last_check_in_at, reassess_at,
                (
                    SELECT observed_at FROM ingest.usage_days
                    WHERE agent_id = agents.id
                    ORDER BY day DESC
                    LIMIT 1
                ) AS last_observed_at
         FROM ingest.states
         JOIN ingest.agents ON agents.id = states.agent_id
         JOIN ingest.actors ON actors.id = states.agent_id
         WHERE states.agent_id = $1",
        agent.as_uuid(),
    )
    .fetch_optional(db)
    .await?;
    row.ok_or_else(no_such_agent)
}

#[derive(Clone, Copy, Default)]
pub struct AgentFilter<'a> {
    /// Only agents with a removal to confirm or an open ask.
    pub waiting_for_a_person: bool,
    pub registrar: Option<ActorId>,
    pub health: Option<Health>,
    /// A part of the name, or the whole id or external id.
    pub query: Option<&'a str>,
}

impl AgentFilter<'_> {
    fn push_conditions(&self, sql: &mut QueryBuilder<Postgres>) {
        if let Some(registrar) = self.registrar {
            sql.push(" AND agents.registrar_id = ").push_bind(registrar);
        }
        if self.waiting_for_a_person {
            sql.push(" AND (states.removals_to_confirm > 0 OR states.open_asks > 0)");
        }
        if let Some(health) = self.health {
            sql.push(" AND states.health = ")
                .push_bind(i32::from(health));
        }
        if let Some(query) = self.query {
            sql.push(" AND (strpos(lower(actors.name), lower(")
                .push_bind(query)
                .push(")) > 0 OR ")
                .push_bind(query)
                .push(" IN (agents.external_id, agents.id::text))");
        }
    }
}

/// Lists agents, oldest first.
pub async fn list(
    db: &PgPool,
    filter: AgentFilter<'_>,
    page: &Page<AgentId>,
) -> Result<Listing<AgentRow>> {
    // The statement is built at run time, so the compiler cannot check it. It has only the
    // conditions that apply, so that each shape of the query gets its own plan.
    let mut sql = QueryBuilder::new(
        "SELECT agents.id, name, git_emails, created_at,
                external_id, platform, model, job_type, stage, gaps, cadence,
                health, health_reason, removals_to_confirm, last_check_in_at, reassess_at,
                (
                    SELECT observed_at FROM ingest.usage_days
                    WHERE agent_id = agents.id
                    ORDER BY day DESC
                    LIMIT 1
                ) AS last_observed_at
         FROM ingest.states
         JOIN ingest.agents ON agents.id = states.agent_id
         JOIN ingest.actors ON actors.id = states.agent_id",
    );

    // The cursor is given for each table because Postgres carries no inequality across a join.
    sql.push(" WHERE states.agent_id > ")
        .push_bind(page.after.map_or(Uuid::nil(), AgentId::as_uuid))
        .push(" AND agents.id > $1 AND actors.id > $1");
    filter.push_conditions(&mut sql);
    sql.push(" ORDER BY states.agent_id LIMIT ")
        .push_bind(page.limit());

    let rows: Vec<AgentRow> = sql.build_query_as().fetch_all(db).await?;
    Ok(Listing::new(page, rows, |row| row.id))
}

/// Counts the agents in each health that any has. With a registrar, only its agents count.
pub async fn count_by_health(db: &PgPool, registrar: Option<ActorId>) -> Result<Vec<HealthCount>> {
    let counts = sqlx::query_as!(
        HealthCount,
        r#"SELECT health, count(*) AS "count!"
           FROM ingest.states
           WHERE $1::uuid IS NULL
              OR agent_id IN (SELECT id FROM ingest.agents WHERE registrar_id = $1)
           GROUP BY health"#,
        registrar.map(ActorId::as_uuid),
    )
    .fetch_all(db)
    .await?;
    Ok(counts)
}
