//! Tasks, and the index of their verifications.

use futures_util::TryStreamExt;
use muster_common::{
    Error, Result,
    paging::{MAX_PAGE_BYTES, Page},
    storage::batch::{column, in_order},
};
use muster_proto::verification::v1 as pb;
use muster_verdict::Time;
use prost::Message;
use sha2::{Digest, Sha256};
use sqlx::{FromRow, PgConnection, PgPool, QueryBuilder, Row as _, postgres::PgRow};
use uuid::Uuid;

use crate::{tasks::update::StoredTask, tasks::validate as policy};

#[derive(sqlx::FromRow)]
pub struct Row {
    id: Uuid,
    policy: Vec<u8>,
    created_by: Uuid,
    created_at: Time,
    record: Vec<u8>,
    revision: i64,
}

impl TryFrom<Row> for StoredTask {
    type Error = Error;

    fn try_from(row: Row) -> Result<StoredTask> {
        let stored_policy = pb::Policy::decode(&row.policy[..])?;
        Ok(StoredTask {
            id: row.id,
            revision: row.revision,
            policy_sha256: hex::encode(Sha256::digest(&row.policy)),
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

pub async fn create(tx: &mut PgConnection, policy: &pb::Policy, by: Uuid) -> Result<StoredTask> {
    let query = sqlx::query_as::<_, Row>(
        "INSERT INTO verification.tasks (id, policy, created_by, created_at, record, standing, agent_id, suite, held_out)
         VALUES ($1, $2, $3, $4, '{}', $5, $6::uuid, $7, $8) RETURNING id, policy, created_by, created_at, record, revision",
    );
    let query = query
        .bind(Uuid::now_v7())
        .bind(policy.encode_to_vec())
        .bind(by)
        .bind(muster_common::now());
    query
        .bind(i32::from(pb::Standing::Open))
        .bind(&policy.assignee)
        .bind(&policy.suite)
        .bind(policy.held_out)
        .fetch_one(tx)
        .await?
        .try_into()
}

pub async fn get(db: &mut PgConnection, ids: &[Uuid]) -> Result<Vec<Option<Row>>> {
    let query = sqlx::query(
        "SELECT n, id, policy, created_by, created_at, record, revision
         FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (id, n) JOIN verification.tasks USING (id)",
    );
    let rows = query
        .bind(ids)
        .try_map(|row: PgRow| Ok((row.try_get(0)?, Row::from_row(&row)?)))
        .fetch_all(db)
        .await?;
    Ok(in_order(ids.len(), rows))
}

/// A task as it is to be saved.
pub struct Revised {
    pub id: Uuid,
    read_revision: i64,
    record: Vec<u8>,
    standing: i32,
    agent_id: Option<String>,
    deadline: Option<Time>,
}

impl Revised {
    pub fn of(case: &StoredTask) -> Result<Self> {
        Ok(Revised {
            id: case.id,
            read_revision: case.revision,
            record: serde_json::to_vec(&case.task).map_err(Error::internal)?,
            standing: case.standing_number(),
            agent_id: case.task.agent_id.clone(),
            deadline: case.task.deadline(),
        })
    }
}

/// Saves those that are as they were read, and holds them until the commit. A row that is locked is about to change,
/// so nothing waits for one. Of two for one task, one is saved.
pub async fn save(tx: &mut PgConnection, tasks: &[&Revised]) -> Result<Vec<bool>> {
    let saved: Vec<i64> = sqlx::query_scalar(
        "WITH new AS (
             SELECT new.* FROM unnest(
                 (SELECT $1::uuid[]), (SELECT $2::bigint[]), (SELECT $3::bytea[]), (SELECT $4::integer[]),
                 (SELECT $5::text[]::uuid[]), (SELECT $6::timestamptz[])
             ) WITH ORDINALITY AS new (id, revision, record, standing, agent_id, deadline, n)
             JOIN verification.tasks t USING (id, revision) FOR NO KEY UPDATE OF t SKIP LOCKED
         )
         UPDATE verification.tasks t SET revision = new.revision + 1, record = new.record, standing = new.standing,
             agent_id = coalesce(new.agent_id, t.agent_id), deadline = new.deadline
         FROM new WHERE t.id = new.id RETURNING n",
    )
    .bind(column(tasks, |it| it.id))
    .bind(column(tasks, |it| it.read_revision))
    .bind(column(tasks, |it| &it.record))
    .bind(column(tasks, |it| it.standing))
    .bind(column(tasks, |it| &it.agent_id))
    .bind(column(tasks, |it| it.deadline))
    .fetch_all(tx)
    .await?;
    Ok((1..=tasks.len() as i64)
        .map(|n| saved.contains(&n))
        .collect())
}

/// Each is a task, with the id and the commit of its new verification.
pub async fn index_verifications(
    tx: &mut PgConnection,
    new: &[(Uuid, &(Uuid, Option<String>))],
) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "INSERT INTO verification.verifications (task_id, id, commit)
         SELECT * FROM unnest((SELECT $1::uuid[]), (SELECT $2::uuid[]), (SELECT $3::text[]))",
    );
    let query = query
        .bind(column(new, |(task, _)| task))
        .bind(column(new, |(_, (id, _))| id));
    query
        .bind(column(new, |(_, (_, commit))| commit))
        .execute(tx)
        .await?;
    Ok(())
}

/// The task of each verification.
pub async fn of_verifications(db: &mut PgConnection, ids: &[Uuid]) -> Result<Vec<Option<Uuid>>> {
    let query = sqlx::query_scalar(
        "SELECT (SELECT task_id FROM verification.verifications WHERE id = asked.id)
         FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (id, n) ORDER BY n",
    );
    Ok(query.bind(ids).fetch_all(db).await?)
}

pub async fn overdue(db: &PgPool, limit: i64) -> Result<Vec<Uuid>> {
    let query = sqlx::query_scalar(
        "SELECT id FROM verification.tasks WHERE deadline <= $1 ORDER BY deadline LIMIT $2",
    );
    Ok(query
        .bind(muster_common::now())
        .bind(limit)
        .fetch_all(db)
        .await?)
}

pub async fn of_suite(db: &PgPool, suite: &str, mut visit: impl FnMut(StoredTask)) -> Result<()> {
    let sql = "SELECT id, policy, created_by, created_at, record, revision FROM verification.tasks WHERE suite = $1";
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

pub async fn list(
    db: &PgPool,
    filter: &Filter<'_>,
    page: &Page<Uuid>,
) -> Result<(Vec<pb::Task>, String)> {
    let mut sql = QueryBuilder::new(
        "SELECT id, policy, created_by, created_at, record, revision FROM verification.tasks WHERE id < ",
    );
    sql.push_bind(page.after.unwrap_or(Uuid::max()));
    if let Some(agent) = filter.seen_by {
        sql.push(" AND (agent_id = ")
            .push_bind(agent)
            .push(" OR agent_id IS NULL AND NOT held_out)");
    }
    if let Some(standing) = filter.standing {
        sql.push(" AND standing = ").push_bind(i32::from(standing));
    }
    if let Some(agent) = filter.agent {
        sql.push(" AND agent_id = ").push_bind(agent);
    }
    if let Some(commit) = filter.commit {
        sql.push(
            " AND id IN (SELECT task_id FROM verification.verifications WHERE commit = lower(",
        )
        .push_bind(commit)
        .push("))");
    }
    let mut rows = sql
        .push(" ORDER BY id DESC LIMIT ")
        .push_bind(page.limit())
        .build_query_as::<Row>()
        .fetch(db);
    let (mut tasks, mut bytes, mut last) = (Vec::new(), 0, Uuid::max());
    while let Some(row) = rows.try_next().await? {
        if tasks.len() == page.size || bytes > MAX_PAGE_BYTES {
            return Ok((tasks, Page::token(&last)));
        }
        (bytes, last) = (bytes + 3 * row.policy.len() + 512, row.id);
        tasks.push(StoredTask::try_from(row)?.summary());
    }
    Ok((tasks, String::new()))
}
