//! The job queue.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
};
use sqlx::{PgConnection, PgExecutor, PgPool};
use tonic::Code;
use uuid::Uuid;

#[derive(sqlx::FromRow)]
pub struct Job {
    pub task_id: Uuid,
    pub verification_id: Option<Uuid>,
    /// Including the one under way.
    pub attempts: i32,
    pub lease: Uuid,
}

/// Takes the place of the task's last job, whose lease is then void.
pub async fn queue(
    tx: &mut PgConnection,
    task: Uuid,
    verification: Option<Uuid>,
    role: Role,
) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO verification.jobs (task_id, verification_id, role) VALUES ($1, $2, $3)
         ON CONFLICT (task_id) DO UPDATE
         SET verification_id = $2, role = $3, attempts = 0, available_at = now(), lease = NULL, holder = NULL",
    );
    query
        .bind(task)
        .bind(verification)
        .bind(i32::from(role))
        .execute(tx)
        .await?;
    Ok(())
}

pub async fn remove(tx: &mut PgConnection, tasks: &[Uuid]) -> Result<()> {
    if !tasks.is_empty() {
        sqlx::query("DELETE FROM verification.jobs WHERE task_id = ANY((SELECT $1)::uuid[])")
            .bind(tasks)
            .execute(tx)
            .await?;
    }
    Ok(())
}

pub async fn retry_in(tx: &mut PgConnection, task: Uuid, seconds: i32) -> Result<()> {
    let sql = "UPDATE verification.jobs SET lease = NULL, available_at = now() + $2 * interval '1 second' WHERE task_id = $1";
    sqlx::query(sql)
        .bind(task)
        .bind(seconds)
        .execute(tx)
        .await?;
    Ok(())
}

pub async fn lease(db: &PgPool, by: &Actor, seconds: i32) -> Result<Option<Job>> {
    let query = sqlx::query_as(
        "UPDATE verification.jobs
         SET lease = gen_random_uuid(), holder = $1, attempts = attempts + 1, available_at = now() + $3 * interval '1 second'
         WHERE task_id = (
             SELECT task_id FROM verification.jobs WHERE role = $2 AND available_at <= now()
             ORDER BY available_at LIMIT 1 FOR UPDATE SKIP LOCKED
         ) RETURNING task_id, verification_id, attempts, lease",
    );
    Ok(query
        .bind(by.id.as_uuid())
        .bind(i32::from(by.role))
        .bind(seconds)
        .fetch_optional(db)
        .await?)
}

/// Extends a lease that `by` still holds.
pub async fn renew(db: &PgPool, lease: &str, by: &Actor, seconds: i32) -> Result<Job> {
    let query = sqlx::query_as(
        "UPDATE verification.jobs SET available_at = now() + $3 * interval '1 second' WHERE lease = $1 AND holder = $2
         RETURNING task_id, verification_id, attempts, lease",
    );
    let job = query
        .bind(lease.parse::<Uuid>().ok())
        .bind(by.id.as_uuid())
        .bind(seconds)
        .fetch_optional(db)
        .await?;
    job.ok_or_else(|| {
        Error::new(
            Code::FailedPrecondition,
            "lease_lost",
            "the job is done, withdrawn, or another's now",
        )
    })
}

pub async fn saw_judge(db: &PgPool, judge: Uuid) -> Result<()> {
    let sql = "INSERT INTO verification.judges (id, seen_at) VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()";
    sqlx::query(sql).bind(judge).execute(db).await?;
    Ok(())
}

/// Whether a judge is on this task, or about to be.
pub async fn is_being_judged(db: impl PgExecutor<'_>, task: Uuid) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (
             SELECT FROM verification.jobs WHERE task_id = $1 AND role = $2 AND (
                 available_at > now() OR EXISTS (SELECT FROM verification.judges WHERE seen_at > now() - interval '1 minute')
             )
         )",
    );
    Ok(query
        .bind(task)
        .bind(i32::from(Role::Judge))
        .fetch_one(db)
        .await?)
}
