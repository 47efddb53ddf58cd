//! The long poll for a verification that machines are still working on.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use muster_common::{Result, grpc::call::Call};
use muster_proto::verification::v1 as pb;
use sqlx::PgPool;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    ids::{TaskId, VerificationId},
    job_queue,
    tasks::{access, model::StoredTask, updater::TaskUpdater, views},
};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// The pauses between looks at a verification. Each is twice the last.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_PAUSE)
    .with_max_delay(MAX_PAUSE)
    .without_max_times();

pub struct VerificationPoller {
    pub db: PgPool,
    pub updater: TaskUpdater,
    /// Ends long polls, which would otherwise hold up a shutdown.
    pub draining: CancellationToken,
}

/// One look at a verification.
struct Progress {
    task: StoredTask,
    /// A runner, a judge or another machine has still to answer.
    running: bool,
}

impl VerificationPoller {
    /// Shows a verification once it has stopped running, or the caller's wait is over.
    pub async fn wait(
        &self,
        call: &Call<pb::GetVerificationRequest>,
        task_id: TaskId,
        id: VerificationId,
    ) -> Result<pb::Verification> {
        let wait = Duration::from_secs(call.message.wait_seconds.cast_unsigned().into());
        let deadline = Instant::now() + wait;
        let mut pauses = PAUSES.build();

        loop {
            let Progress { task, running } = self.progress(call, task_id, id).await?;
            if !running || Instant::now() >= deadline || self.draining.is_cancelled() {
                let shown = views::verification(&self.db, &task, id).await?;
                return Ok(pb::Verification { running, ..shown });
            }

            let pause = pauses.next().unwrap_or(MAX_PAUSE);
            sleep(pause.min(deadline - Instant::now())).await;
        }
    }

    async fn progress(
        &self,
        call: &Call<pb::GetVerificationRequest>,
        task_id: TaskId,
        id: VerificationId,
    ) -> Result<Progress> {
        // The queue is read before the task, so that a judgment that lands between is not missed.
        let was_being_judged = job_queue::is_being_judged(&self.db, task_id).await?;
        let task = self.updater.load_current(task_id).await?;
        access::require_visible(&call.actor()?, &task)?;

        let running = match task.record.latest() {
            Some(latest) if latest.id == id.to_string() => {
                let mut waits_for_judge = latest.judge_called;
                if waits_for_judge && !was_being_judged {
                    // The judge may have been called after the first look at the queue.
                    waits_for_judge = job_queue::is_being_judged(&self.db, task_id).await?;
                }
                waits_for_judge || latest.waits_for_machine(&task.policy)
            }
            _ => false,
        };
        Ok(Progress { task, running })
    }
}
