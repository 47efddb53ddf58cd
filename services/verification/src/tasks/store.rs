//! The SQL for tasks, and for the index of their verifications.

use futures_util::TryStreamExt;
use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    ids::ActorId,
    paging::{MAX_PAGE_BYTES, Page},
    storage::batch::{column, in_order},
};
use muster_proto::verification::v1 as pb;
use muster_verdict::Time;
use prost::Message;
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, PgPool, Postgres, QueryBuilder};
use uuid::Uuid;

use crate::{
    ids::{TaskId, VerificationId},
    tasks::{from_proto, model::StoredTask, to_proto},
};

/// Lists run from the newest task to the oldest, so the first page starts below this id.
const ABOVE_ALL_IDS: TaskId = TaskId::from_uuid(Uuid::max());
/// A listed task is reckoned to take this many times the bytes of its policy.
const LISTED_BYTES_PER_POLICY_BYTE: usize = 3;
/// A listed task is reckoned to take this many bytes besides.
const LISTED_BYTES_PER_TASK: usize = 512;

/// A task that is not decoded yet. A batch returns these, so that each caller decodes its own.
#[derive(sqlx::FromRow)]
pub struct TaskRow {
    id: TaskId,
    policy: Vec<u8>,
    created_by: ActorId,
    written_by_person: bool,
    created_at: Time,
    record: Vec<u8>,
    revision: i64,
}

impl TaskRow {
    pub fn decode(self) -> Result<StoredTask> {
        let proto_policy = pb::Policy::decode(self.policy.as_slice())?;
        Ok(StoredTask {
            id: self.id,
            revision: self.revision,
            policy_sha256: hex::encode(Sha256::digest(&self.policy)),
            policy: from_proto::policy(&proto_policy),
            proto_policy,
            created_by: self.created_by,
            written_by_person: self.written_by_person,
            created_at: self.created_at,
            record: serde_json::from_slice(&self.record).map_err(Error::internal)?,
        })
    }
}

/// The columns that an update writes.
pub struct UpdatedRow {
    pub id: TaskId,
    loaded_revision: i64,
    record: Vec<u8>,
    standing: pb::Standing,
    agent_id: Option<String>,
    deadline: Option<Time>,
}

impl UpdatedRow {
    pub fn encode(task: &StoredTask) -> Result<Self> {
        Ok(UpdatedRow {
            id: task.id,
            loaded_revision: task.revision,
            record: serde_json::to_vec(&task.record).map_err(Error::internal)?,
            standing: to_proto::standing(task.standing()),
            agent_id: task.record.agent_id.clone(),
            deadline: task.record.deadline(),
        })
    }
}

/// Lets a verification be found by its id, and by the commit that it is about.
pub struct NewVerification {
    pub id: VerificationId,
    pub task_id: TaskId,
    pub commit: Option<String>,
}

pub struct TaskFilter<'a> {
    /// An agent, who sees its own tasks and those that anyone could take.
    pub visible_to: Option<ActorId>,
    pub standing: Option<pb::Standing>,
    /// The agent that took the task, or else the one that it is assigned to.
    pub agent_id: Option<ActorId>,
    pub commit: Option<&'a str>,
}

pub async fn create(
    tx: &mut PgConnection,
    policy: &pb::Policy,
    author: &Actor,
) -> Result<StoredTask> {
    let row = sqlx::query_as!(
        TaskRow,
        "INSERT INTO verification.tasks (
             id, policy, created_by, created_at, record,
             standing, agent_id, suite, held_out, written_by_person
         )
         VALUES ($1, $2, $3, $4, '{}', $5, $6::text::uuid, $7, $8, $9)
         RETURNING id, policy, created_by, written_by_person, created_at, record, revision",
        TaskId::generate().as_uuid(),
        policy.encode_to_vec(),
        author.id.as_uuid(),
        muster_common::now(),
        i32::from(pb::Standing::Open),
        policy.assignee.as_deref(),
        policy.suite.as_deref(),
        policy.held_out,
        matches!(author.role, Role::Person | Role::Admin),
    )
    .fetch_one(tx)
    .await?;
    row.decode()
}

/// The row of each of these tasks, in their order.
pub async fn find_all(db: &mut PgConnection, ids: &[TaskId]) -> Result<Vec<Option<TaskRow>>> {
    let found = sqlx::query!(
        r#"SELECT
               ordinal AS "ordinal!",
               id AS "id!: TaskId",
               policy,
               created_by AS "created_by: ActorId",
               written_by_person,
               created_at,
               record,
               revision
           FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (id, ordinal)
           JOIN verification.tasks USING (id)"#,
        &column(ids, |id| id.as_uuid()),
    )
    .fetch_all(db)
    .await?;

    let numbered = found.into_iter().map(|found| {
        let row = TaskRow {
            id: found.id,
            policy: found.policy,
            created_by: found.created_by,
            written_by_person: found.written_by_person,
            created_at: found.created_at,
            record: found.record,
            revision: found.revision,
        };
        (found.ordinal, row)
    });
    Ok(in_order(ids.len(), numbered))
}

/// Saves the tasks that are as they were loaded, and says of each whether it was saved.
///
/// Saved rows stay locked until the commit. A row that is locked is about to change, so nothing
/// waits for one. Of two updates to one task, one is saved.
pub async fn save_all(tx: &mut PgConnection, rows: &[&UpdatedRow]) -> Result<Vec<bool>> {
    let saved_ordinals = sqlx::query_scalar!(
        r#"WITH new AS (
               SELECT new.*
               FROM unnest(
                   (SELECT $1::uuid[]),
                   (SELECT $2::bigint[]),
                   (SELECT $3::bytea[]),
                   (SELECT $4::integer[]),
                   (SELECT $5::text[]::uuid[]),
                   (SELECT $6::timestamptz[])
               ) WITH ORDINALITY
                   AS new (id, revision, record, standing, agent_id, deadline, ordinal)
               JOIN verification.tasks USING (id, revision)
               FOR NO KEY UPDATE OF tasks SKIP LOCKED
           )
           UPDATE verification.tasks SET
               revision = new.revision + 1,
               record = new.record,
               standing = new.standing,
               agent_id = coalesce(new.agent_id, tasks.agent_id),
               deadline = new.deadline
           FROM new
           WHERE tasks.id = new.id
           RETURNING ordinal AS "ordinal!""#,
        &column(rows, |row| row.id.as_uuid()),
        &column(rows, |row| row.loaded_revision),
        column(rows, |row| &row.record) as _,
        &column(rows, |row| i32::from(row.standing)),
        column(rows, |row| &row.agent_id) as _,
        column(rows, |row| row.deadline) as _,
    )
    .fetch_all(tx)
    .await?;

    Ok((1..=rows.len() as i64)
        .map(|ordinal| saved_ordinals.contains(&ordinal))
        .collect())
}

pub async fn index_verifications(tx: &mut PgConnection, new: &[&NewVerification]) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO verification.verifications (task_id, id, commit)
         SELECT * FROM unnest(
             (SELECT $1::uuid[]),
             (SELECT $2::uuid[]),
             (SELECT $3::text[])
         )",
        &column(new, |verification| verification.task_id.as_uuid()),
        &column(new, |verification| verification.id.as_uuid()),
        column(new, |verification| &verification.commit) as _,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// The task of each of these verifications, in their order.
pub async fn tasks_of_verifications(
    db: &mut PgConnection,
    ids: &[VerificationId],
) -> Result<Vec<Option<TaskId>>> {
    let task_ids = sqlx::query_scalar!(
        r#"SELECT (
               SELECT task_id FROM verification.verifications WHERE id = asked.id
           ) AS "task_id?: TaskId"
           FROM unnest((SELECT $1::uuid[])) WITH ORDINALITY AS asked (id, ordinal)
           ORDER BY ordinal"#,
        &column(ids, |id| id.as_uuid()),
    )
    .fetch_all(db)
    .await?;
    Ok(task_ids)
}

/// The tasks whose open verification is past its deadline, the longest overdue first.
///
/// One whose row is locked is left for a later round, so that it holds up no other deadline.
pub async fn overdue(db: &PgPool, limit: i64) -> Result<Vec<TaskId>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: TaskId"
           FROM verification.tasks
           WHERE deadline <= $1
           ORDER BY deadline
           LIMIT $2
           FOR NO KEY UPDATE SKIP LOCKED"#,
        muster_common::now(),
        limit,
    )
    .fetch_all(db)
    .await?;
    Ok(ids)
}

/// Streams the tasks of a suite to `visit`, so that only one is in memory at a time.
pub async fn visit_suite(
    db: &PgPool,
    suite: &str,
    mut visit: impl FnMut(StoredTask),
) -> Result<()> {
    let mut rows = sqlx::query_as!(
        TaskRow,
        "SELECT id, policy, created_by, written_by_person, created_at, record, revision
         FROM verification.tasks
         WHERE suite = $1",
        suite,
    )
    .fetch(db);

    while let Some(row) = rows.try_next().await? {
        visit(row.decode()?);
    }
    Ok(())
}

/// Streams one page of tasks to `visit`, newest first, and returns the next page's token.
///
/// A page of large tasks ends early.
pub async fn visit_page(
    db: &PgPool,
    filter: &TaskFilter<'_>,
    page: &Page<TaskId>,
    mut visit: impl FnMut(StoredTask),
) -> Result<String> {
    let mut query = page_query(filter, page);
    let mut rows = query.build_query_as::<TaskRow>().fetch(db);

    let mut count = 0;
    let mut bytes = 0;
    let mut last_id = ABOVE_ALL_IDS;
    while let Some(row) = rows.try_next().await? {
        if count == page.size || bytes > MAX_PAGE_BYTES {
            return Ok(Page::token(&last_id));
        }
        count += 1;
        bytes += LISTED_BYTES_PER_POLICY_BYTE * row.policy.len() + LISTED_BYTES_PER_TASK;
        last_id = row.id;
        visit(row.decode()?);
    }
    Ok(String::new())
}

/// This statement is built at run time, and so is not checked at compile time. It holds only the
/// conditions that were asked for, so that each mix of them gets a plan with the right index.
fn page_query(filter: &TaskFilter<'_>, page: &Page<TaskId>) -> QueryBuilder<Postgres> {
    let mut query = QueryBuilder::new(
        "SELECT id, policy, created_by, written_by_person, created_at, record, revision
         FROM verification.tasks
         WHERE id < ",
    );
    query.push_bind(page.after.unwrap_or(ABOVE_ALL_IDS));

    if let Some(agent_id) = filter.visible_to {
        query.push(" AND (agent_id = ").push_bind(agent_id);
        query.push(" OR agent_id IS NULL AND NOT held_out)");
    }
    if let Some(standing) = filter.standing {
        query
            .push(" AND standing = ")
            .push_bind(i32::from(standing));
    }
    if let Some(agent_id) = filter.agent_id {
        query.push(" AND agent_id = ").push_bind(agent_id);
    }
    if let Some(commit) = filter.commit {
        query.push(" AND id IN (SELECT task_id FROM verification.verifications");
        query.push(" WHERE commit = lower(").push_bind(commit);
        query.push("))");
    }

    query
        .push(" ORDER BY id DESC LIMIT ")
        .push_bind(page.limit());
    query
}
