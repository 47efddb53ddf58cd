//! The ids that this service gives out.

use muster_common::uuid_id;

uuid_id! {
    /// A task. It also names the task's job, because a task has at most one at a time.
    #[derive(sqlx::Type)]
    #[sqlx(transparent)]
    TaskId
}

uuid_id! {
    /// One claim that a task is done, with the findings on it.
    #[derive(sqlx::Type)]
    #[sqlx(transparent)]
    VerificationId
}

uuid_id! {
    /// A signed statement in the log.
    ReceiptId
}

uuid_id! {
    /// One attempt at a job. Only its holder can renew it, or report on the job.
    LeaseId
}
