//! The queue of work for runners and judges. A task has at most one job at a time.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    ids::ActorId,
    storage::batch::column,
};
use muster_proto::verification::v1::QueuePlace;
use sqlx::{PgConnection, PgPool};
use tonic::Code;

use crate::ids::{LeaseId, TaskId, VerificationId};

/// What a job asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobKind {
    /// A runner pins the task's baseline.
    PinBaseline,
    /// A runner tries the task's checks at the baseline.
    TryBaseline,
    /// A runner checks a claim.
    RunChecks(VerificationId),
    /// A judge weighs the evidence for a claim.
    Judge(VerificationId),
}

impl JobKind {
    fn role(self) -> Role {
        match self {
            JobKind::PinBaseline | JobKind::TryBaseline | JobKind::RunChecks(_) => Role::Runner,
            JobKind::Judge(_) => Role::Judge,
        }
    }

    fn verification_id(self) -> Option<VerificationId> {
        match self {
            JobKind::PinBaseline | JobKind::TryBaseline => None,
            JobKind::RunChecks(id) | JobKind::Judge(id) => Some(id),
        }
    }
}

/// What an update of a task does to the task's job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobChange {
    Enqueue(JobKind),
    RetryIn { seconds: i32 },
    Remove,
}

pub struct LeasedJob {
    pub task_id: TaskId,
    /// `None` for pinning or trying the baseline. The task's record says which.
    pub verification_id: Option<VerificationId>,
    /// The number of attempts, including the one under way.
    pub attempts: i32,
    pub lease: LeaseId,
}

/// Replaces the task's last job, whose lease is then void.
pub async fn enqueue(tx: &mut PgConnection, task_id: TaskId, kind: JobKind) -> Result<()> {
    sqlx::query!(
        "INSERT INTO verification.jobs (task_id, verification_id, role)
         VALUES ($1, $2, $3)
         ON CONFLICT (task_id) DO UPDATE SET
             verification_id = $2,
             role = $3,
             attempts = 0,
             available_at = now(),
             lease = NULL,
             holder = NULL",
        task_id.as_uuid(),
        kind.verification_id().map(VerificationId::as_uuid),
        i32::from(kind.role()),
    )
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn remove(tx: &mut PgConnection, task_ids: &[TaskId]) -> Result<()> {
    if task_ids.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "DELETE FROM verification.jobs WHERE task_id = ANY((SELECT $1::uuid[])::uuid[])",
        &column(task_ids, |id| id.as_uuid()),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Ends the job's lease, and offers the job again after a pause.
pub async fn retry_in(tx: &mut PgConnection, task_id: TaskId, seconds: i32) -> Result<()> {
    sqlx::query!(
        "UPDATE verification.jobs
         SET lease = NULL, available_at = now() + $2::integer * interval '1 second'
         WHERE task_id = $1",
        task_id.as_uuid(),
        seconds,
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Leases the job for the worker's role that has been available for longest.
pub async fn lease(db: &PgPool, worker: &Actor, seconds: i32) -> Result<Option<LeasedJob>> {
    let job = sqlx::query_as!(
        LeasedJob,
        r#"UPDATE verification.jobs SET
               lease = gen_random_uuid(),
               holder = $1,
               attempts = attempts + 1,
               available_at = now() + $3::integer * interval '1 second'
           WHERE task_id = (
               SELECT task_id FROM verification.jobs
               WHERE role = $2 AND available_at <= now()
               ORDER BY available_at
               LIMIT 1
               FOR UPDATE SKIP LOCKED
           )
           RETURNING
               task_id,
               verification_id AS "verification_id?: VerificationId",
               attempts,
               lease AS "lease!""#,
        worker.id.as_uuid(),
        i32::from(worker.role),
        seconds,
    )
    .fetch_optional(db)
    .await?;
    Ok(job)
}

/// Extends a lease that `holder` still holds. A malformed lease counts as a lost one.
pub async fn renew(db: &PgPool, lease: &str, holder: ActorId, seconds: i32) -> Result<LeasedJob> {
    let job = sqlx::query_as!(
        LeasedJob,
        r#"UPDATE verification.jobs
           SET available_at = now() + $3::integer * interval '1 second'
           WHERE lease = $1 AND holder = $2
           RETURNING
               task_id,
               verification_id AS "verification_id?: VerificationId",
               attempts,
               lease AS "lease!""#,
        lease.parse().ok().map(LeaseId::as_uuid),
        holder.as_uuid(),
        seconds,
    )
    .fetch_optional(db)
    .await?;

    job.ok_or_else(|| {
        let message = "the job is done, withdrawn, or another's now";
        Error::new(Code::FailedPrecondition, "lease_lost", message)
    })
}

/// Where a task's job stands among those for its role. `None` unless it is waiting for a worker.
pub async fn place(db: &PgPool, task_id: TaskId) -> Result<Option<QueuePlace>> {
    let place = sqlx::query_as!(
        QueuePlace,
        r#"SELECT
               (
                   SELECT count(*) FROM verification.jobs
                   WHERE role = own.role AND available_at < least(own.available_at, now())
               )::integer AS "ahead!",
               (
                   SELECT count(*) FROM verification.jobs
                   WHERE role = own.role AND available_at > now() AND lease IS NOT NULL
               )::integer AS "running!"
           FROM verification.jobs AS own
           WHERE task_id = $1 AND (lease IS NULL OR available_at <= now())"#,
        task_id.as_uuid(),
    )
    .fetch_optional(db)
    .await?;
    Ok(place)
}

/// Notes that a judge has asked for work. With no judge about, nobody waits for a judgment.
pub async fn record_judge_seen(db: &PgPool, judge_id: ActorId) -> Result<()> {
    sqlx::query!(
        "INSERT INTO verification.judges (id, seen_at)
         VALUES ($1, now())
         ON CONFLICT (id) DO UPDATE SET seen_at = now()",
        judge_id.as_uuid(),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Whether a judge is on this task, or about to be.
pub async fn is_being_judged(db: &PgPool, task_id: TaskId) -> Result<bool> {
    let being_judged = sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM verification.jobs
               WHERE task_id = $1 AND role = $2 AND (
                   available_at > now()
                   OR EXISTS (
                       SELECT FROM verification.judges
                       WHERE seen_at > now() - interval '1 minute'
                   )
               )
           ) AS "being_judged!""#,
        task_id.as_uuid(),
        i32::from(Role::Judge),
    )
    .fetch_one(db)
    .await?;
    Ok(being_judged)
}
