//! Tasks, and the index of their verifications.

use futures_util::TryStreamExt;
use muster_common::{
    Error, Result, auth,
    paging::{MAX_PAGE_BYTES, Page},
};
use muster_proto::verification::v1 as pb;
use muster_verdict::Time;
use prost::Message;
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, PgPool, QueryBuilder};
use uuid::Uuid;

use crate::{case::Case, policy};

#[derive(sqlx::FromRow)]
struct Row {
    id: Uuid,
    policy: Vec<u8>,
    created_by: Uuid,
    created_at: Time,
    record: Vec<u8>,
}

impl TryFrom<Row> for Case {
    type Error = Error;

    fn try_from(row: Row) -> Result<Case> {
        let stored_policy = pb::Policy::decode(&row.policy[..])?;
        Ok(Case {
            id: row.id,
            policy_sha256: auth::hex(&Sha256::digest(&row.policy)),
            policy: policy::read(&stored_policy),
            stored_policy,
            created_by: row.created_by,
            created_at: row.created_at,
            task: serde_json::from_slice(&row.record).map_err(Error::internal)?,
        })
    }
}

pub fn no_such_task() -> Error {
    Error::not_found("there is no such task")
}

pub async fn create(tx: &mut PgConnection, policy: &pb::Policy, by: Uuid) -> Result<Case> {
    let query = sqlx::query_as::<_, Row>(
        "INSERT INTO verification.tasks (id, policy, created_by, created_at, record, standing, agent_id, suite, held_out)
         VALUES ($1, $2, $3, $4, '{}', $5, $6::uuid, $7, $8) RETURNING id, policy, created_by, created_at, record",
    );
    let query = query.bind(Uuid::now_v7()).bind(policy.encode_to_vec()).bind(by).bind(muster_common::now());
    query
        .bind(i32::from(pb::Standing::Open))
        .bind(&policy.assignee)
        .bind(&policy.suite)
        .bind(policy.held_out)
        .fetch_one(tx)
        .await?
        .try_into()
}

pub async fn get(db: &PgPool, id: Uuid) -> Result<Case> {
    let sql = "SELECT id, policy, created_by, created_at, record FROM verification.tasks WHERE id = $1";
    sqlx::query_as::<_, Row>(sql).bind(id).fetch_optional(db).await?.ok_or_else(no_such_task)?.try_into()
}

pub async fn lock(tx: &mut PgConnection, id: Uuid) -> Result<Case> {
    let sql =
        "SELECT id, policy, created_by, created_at, record FROM verification.tasks WHERE id = $1 FOR NO KEY UPDATE";
    sqlx::query_as::<_, Row>(sql).bind(id).fetch_optional(tx).await?.ok_or_else(no_such_task)?.try_into()
}

pub async fn save(tx: &mut PgConnection, case: &Case) -> Result<()> {
    sqlx::query(
        "UPDATE verification.tasks SET record = $2, standing = $3, agent_id = coalesce($4::uuid, agent_id), deadline = $5
         WHERE id = $1",
    )
    .bind(case.id)
    .bind(serde_json::to_vec(&case.task).map_err(Error::internal)?)
    .bind(case.standing_number())
    .bind(&case.task.agent_id)
    .bind(case.task.deadline())
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn index_verification(tx: &mut PgConnection, id: Uuid, task: Uuid, commit: Option<&str>) -> Result<()> {
    let sql = "INSERT INTO verification.verifications (id, task_id, commit) VALUES ($1, $2, $3)";
    sqlx::query(sql).bind(id).bind(task).bind(commit).execute(tx).await?;
    Ok(())
}

/// The verification with this id, and its task.
pub async fn of_verification(db: &PgPool, id: &str) -> Result<(Uuid, Uuid)> {
    let query = sqlx::query_as("SELECT id, task_id FROM verification.verifications WHERE id = $1")
        .bind(id.parse::<Uuid>().ok());
    query.fetch_optional(db).await?.ok_or_else(|| Error::not_found("there is no such verification"))
}

pub async fn overdue(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar("SELECT id FROM verification.tasks WHERE deadline <= $1 ORDER BY deadline LIMIT $2");
    Ok(query.bind(muster_common::now()).bind(limit).fetch_all(db).await?)
}

pub async fn of_suite(db: &PgPool, suite: &str, mut visit: impl FnMut(Case)) -> Result<()> {
    let sql = "SELECT id, policy, created_by, created_at, record FROM verification.tasks WHERE suite = $1";
    let mut rows = sqlx::query_as::<_, Row>(sql).bind(suite).fetch(db);
    while let Some(row) = rows.try_next().await? {
        visit(row.try_into()?);
    }
    Ok(())
}

pub struct Filter<'a> {
    /// An agent, who sees its own tasks and those that anyone could take.
    pub seen_by: Option<Uuid>,
    pub standing: Option<pb::Standing>,
    pub agent: Option<Uuid>,
    pub commit: Option<&'a str>,
}

pub async fn list(db: &PgPool, filter: &Filter<'_>, page: &Page<Uuid>) -> Result<(Vec<pb::Task>, String)> {
    let mut sql =
        QueryBuilder::new("SELECT id, policy, created_by, created_at, record FROM verification.tasks WHERE id < ");
    sql.push_bind(page.after.unwrap_or(Uuid::max()));
    if let Some(agent) = filter.seen_by {
        sql.push(" AND (agent_id = ").push_bind(agent).push(" OR agent_id IS NULL AND NOT held_out)");
    }
    if let Some(standing) = filter.standing {
        sql.push(" AND standing = ").push_bind(i32::from(standing));
    }
    if let Some(agent) = filter.agent {
        sql.push(" AND agent_id = ").push_bind(agent);
    }
    if let Some(commit) = filter.commit {
        sql.push(" AND id IN (SELECT task_id FROM verification.verifications WHERE commit = lower(")
            .push_bind(commit)
            .push("))");
    }
    let mut rows = sql.push(" ORDER BY id DESC LIMIT ").push_bind(page.limit()).build_query_as::<Row>().fetch(db);
    let (mut tasks, mut bytes, mut last) = (Vec::new(), 0, Uuid::max());
    while let Some(row) = rows.try_next().await? {
        if tasks.len() == page.size || bytes > MAX_PAGE_BYTES {
            return Ok((tasks, Page::token(&last)));
        }
        (bytes, last) = (bytes + 3 * row.policy.len() + 512, row.id);
        tasks.push(Case::try_from(row)?.summary());
    }
    Ok((tasks, String::new()))
}
