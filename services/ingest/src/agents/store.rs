//! Who the agents are, and the fleet list.

use chrono::{DateTime, Utc};
use muster_common::{
    Result,
    auth::{KeyHash, Role},
    paging::Page,
    storage::db,
};
use muster_proto::{
    ingest::v1::{Agent, IssuedKey, RegisterAgentRequest, UpdateAgentRequest},
    rules::v1::Health,
    time::timestamp,
};
use sqlx::{PgPool, Postgres, QueryBuilder};
use uuid::Uuid;

use crate::agents::access::no_such_agent;
use crate::keys::store as keys;

/// Returns the agent, and its key unless the registrar had registered this `external_id` before.
pub async fn register(
    db: &PgPool,
    new: &RegisterAgentRequest,
    registrar: Option<Uuid>,
) -> Result<(Uuid, Option<IssuedKey>)> {
    let mut tx = db::begin(db).await?;
    let (id, key) =
        keys::create_actor(&mut tx, Role::Agent, new.name.trim(), &new.git_emails).await?;
    // The idle update makes a conflict return the existing row, also one that a concurrent retry has just made.
    let agent: Uuid = sqlx::query_scalar(
        "INSERT INTO ingest.agents (id, registrar_id, external_id, platform, model, job_type, stage, gaps)
         VALUES ($1, $2, $3, nullif($4, ''), nullif($5, ''), nullif($6, ''), nullif($7, ''), $8)
         ON CONFLICT (registrar_id, external_id) DO UPDATE SET gaps = agents.gaps RETURNING id",
    )
    .bind(id)
    .bind(registrar)
    .bind(&new.external_id)
    .bind(&new.platform)
    .bind(&new.model)
    .bind(&new.job_type)
    .bind(&new.stage)
    .bind(&new.gaps)
    .fetch_one(&mut *tx)
    .await?;
    if agent != id {
        tx.rollback().await?;
        return Ok((agent, None));
    }
    sqlx::query("INSERT INTO ingest.states (agent_id) VALUES ($1)")
        .bind(id)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok((id, Some(key)))
}

/// Who registered the agent, if anyone with a key did.
pub async fn registrar(db: &PgPool, id: Uuid) -> Result<Option<Uuid>> {
    let query = sqlx::query_scalar("SELECT registrar_id FROM ingest.agents WHERE id = $1").bind(id);
    query.fetch_optional(db).await?.ok_or_else(no_such_agent)
}

pub async fn name(db: impl sqlx::PgExecutor<'_>, id: Uuid) -> Result<String> {
    Ok(
        sqlx::query_scalar("SELECT name FROM ingest.actors WHERE id = $1")
            .bind(id)
            .fetch_one(db)
            .await?,
    )
}

pub async fn update(db: &PgPool, id: Uuid, change: &UpdateAgentRequest) -> Result<()> {
    sqlx::query(
        "WITH actor AS (
             UPDATE ingest.actors SET name = coalesce($2, name), git_emails = coalesce($3, git_emails)
             WHERE id = $1 AND role = 'agent' RETURNING id
         )
         UPDATE ingest.agents SET
             platform = nullif(coalesce($4, platform), ''), model = nullif(coalesce($5, model), ''),
             job_type = nullif(coalesce($6, job_type), ''), stage = nullif(coalesce($7, stage), ''),
             gaps = coalesce($8, gaps)
         WHERE id = (SELECT id FROM actor)",
    )
    .bind(id)
    .bind(&change.name)
    .bind(change.git_emails.as_ref().map(|emails| &emails.values))
    .bind(&change.platform)
    .bind(&change.model)
    .bind(&change.job_type)
    .bind(&change.stage)
    .bind(change.gaps.as_ref().map(|gaps| &gaps.values))
    .execute(db)
    .await?;
    Ok(())
}

/// Erases the agent with all that hangs on it, and returns the hashes of its keys.
pub async fn delete(db: &PgPool, id: Uuid) -> Result<Vec<KeyHash>> {
    let query = sqlx::query_scalar(
        "DELETE FROM ingest.actors WHERE id = $1 AND role = 'agent'
         RETURNING ARRAY(SELECT hash FROM ingest.keys WHERE actor_id = $1)",
    );
    query
        .bind(id)
        .fetch_optional(db)
        .await?
        .ok_or_else(no_such_agent)
}

#[derive(sqlx::FromRow)]
struct Row {
    id: Uuid,
    name: String,
    git_emails: Vec<String>,
    created_at: DateTime<Utc>,
    external_id: Option<String>,
    platform: Option<String>,
    model: Option<String>,
    job_type: Option<String>,
    stage: Option<String>,
    gaps: Vec<String>,
    health: i32,
    health_reason: String,
    removals_to_confirm: i32,
    last_check_in_at: Option<DateTime<Utc>>,
    reassess_at: Option<DateTime<Utc>>,
}

impl From<Row> for Agent {
    fn from(row: Row) -> Self {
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
            health: row.health,
            health_reason: row.health_reason,
            health_stale: row
                .reassess_at
                .is_some_and(|due| due <= muster_common::now()),
            last_check_in_at: row.last_check_in_at.map(timestamp),
            removals_to_confirm: row.removals_to_confirm,
        }
    }
}

fn select() -> QueryBuilder<Postgres> {
    QueryBuilder::new(
        "SELECT g.id, a.name, a.git_emails, a.created_at, g.external_id, g.platform, g.model, g.job_type, g.stage, g.gaps,
                s.health, s.health_reason, s.removals_to_confirm, s.last_check_in_at, s.reassess_at
         FROM ingest.states s JOIN ingest.agents g ON g.id = s.agent_id JOIN ingest.actors a ON a.id = s.agent_id
         WHERE ",
    )
}

pub async fn get(db: &PgPool, id: Uuid) -> Result<Agent> {
    let row: Option<Row> = select()
        .push("s.agent_id = ")
        .push_bind(id)
        .build_query_as()
        .fetch_optional(db)
        .await?;
    row.map(Agent::from).ok_or_else(no_such_agent)
}

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub waiting_for_a_person: bool,
    pub registrar: Option<Uuid>,
    pub health: Option<Health>,
    pub query: Option<&'a str>,
}

pub async fn list(
    db: &PgPool,
    filter: &Filter<'_>,
    page: &Page<Uuid>,
) -> Result<(Vec<Agent>, String)> {
    // Only the conditions that apply are written, so that each shape of the query gets its own plan. The cursor is
    // given for each table because Postgres does not carry an inequality across a join.
    let mut sql = select();
    sql.push("s.agent_id > ")
        .push_bind(page.after.unwrap_or_default())
        .push(" AND g.id > $1 AND a.id > $1");
    if let Some(registrar) = filter.registrar {
        sql.push(" AND g.registrar_id = ").push_bind(registrar);
    }
    if filter.waiting_for_a_person {
        sql.push(" AND (s.removals_to_confirm > 0 OR s.open_asks > 0)");
    }
    if let Some(health) = filter.health {
        sql.push(" AND s.health = ").push_bind(i32::from(health));
    }
    if let Some(query) = filter.query {
        sql.push(" AND (strpos(lower(a.name), lower(")
            .push_bind(query)
            .push(")) > 0 OR ");
        sql.push_bind(query)
            .push(" IN (g.external_id, g.id::text))");
    }
    sql.push(" ORDER BY s.agent_id LIMIT ")
        .push_bind(page.limit());
    let mut rows: Vec<Row> = sql.build_query_as().fetch_all(db).await?;
    let next = page.finish(&mut rows, |row| row.id);
    Ok((rows.into_iter().map(Agent::from).collect(), next))
}

/// By health.
pub async fn counts(
    db: &PgPool,
    registrar: Option<Uuid>,
) -> Result<std::collections::HashMap<i32, i64>> {
    let query = sqlx::query_as(
        "SELECT health, count(*) FROM ingest.states
         WHERE $1::uuid IS NULL OR agent_id IN (SELECT id FROM ingest.agents WHERE registrar_id = $1) GROUP BY health",
    );
    Ok(query
        .bind(registrar)
        .fetch_all(db)
        .await?
        .into_iter()
        .collect())
}
