//! Wakes the long polls of this process when what they wait for is committed.
//!
//! A commit on another replica wakes nobody here, so a long poll also looks again at intervals.

use std::{array, sync::Arc};

use tokio::sync::{Notify, futures::Notified};

use crate::ids::TaskId;

/// Tasks share these, so that memory is fixed and a commit still wakes few polls.
const TASK_SLOTS: usize = 1024;

#[derive(Clone)]
pub struct Wakeups {
    tasks: Arc<[Notify; TASK_SLOTS]>,
    jobs: Arc<Notify>,
}

impl Wakeups {
    pub fn new() -> Self {
        Wakeups {
            tasks: Arc::new(array::from_fn(|_| Notify::new())),
            jobs: Arc::default(),
        }
    }

    pub fn task_changed(&self, task_id: TaskId) {
        self.slot(task_id).notify_waiters();
    }

    /// Call this before reading the task, so that a commit in between is not missed.
    pub fn next_change(&self, task_id: TaskId) -> Notified<'_> {
        self.slot(task_id).notified()
    }

    pub fn job_queued(&self) {
        self.jobs.notify_waiters();
    }

    /// Call this before reading the queue.
    pub fn next_job(&self) -> Notified<'_> {
        self.jobs.notified()
    }

    fn slot(&self, task_id: TaskId) -> &Notify {
        let (_time, random) = task_id.as_uuid().as_u64_pair();
        &self.tasks[random as usize % TASK_SLOTS]
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use uuid::Uuid;

    use super::*;

    #[test]
    fn a_change_wakes_its_own_task_even_before_that_has_begun_to_wait() {
        let wakeups = Wakeups::new();
        let changed = TaskId::from_uuid(Uuid::from_u128(1));
        let other = TaskId::from_uuid(Uuid::from_u128(2));

        let for_changed = wakeups.next_change(changed);
        let for_other = wakeups.next_change(other);
        wakeups.task_changed(changed);

        assert!(for_changed.now_or_never().is_some());
        assert!(for_other.now_or_never().is_none());
    }
}
