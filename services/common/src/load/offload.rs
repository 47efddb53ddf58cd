//! Runs long computations on large inputs away from the async threads, a few at a time.
//!
//! The bound holds for the whole process. It leaves cores for other requests, and it bounds the
//! memory that such computations take while they run.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    iter,
    sync::LazyLock,
    thread::available_parallelism,
};

use tokio::{sync::Semaphore, task::block_in_place};

/// Work on an input of up to this size is over too soon to hold up other tasks.
const MAX_INLINE_BYTES: usize = 32 << 10;

/// Half of the cores may be used, and no more than this.
const MAX_WORKERS: usize = 4;

/// Senders are spread over this many queues.
const QUEUES: usize = 1024;

struct Pool {
    workers: Semaphore,
    /// A sender waits in its own queue first, so that its backlog is not ahead of everyone else.
    queues: Vec<Semaphore>,
}

static POOL: LazyLock<Pool> = LazyLock::new(|| {
    let cores = available_parallelism().map_or(1, usize::from);
    let workers = (cores / 2).clamp(1, MAX_WORKERS);
    let queues = iter::repeat_with(|| Semaphore::new(workers));

    Pool {
        workers: Semaphore::new(workers),
        queues: queues.take(QUEUES).collect(),
    }
});

/// Does `work`, which reads at most `input_bytes`, for a sender. Senders take turns.
pub async fn offload<T>(sender: impl Hash, input_bytes: usize, work: impl FnOnce() -> T) -> T {
    if input_bytes <= MAX_INLINE_BYTES {
        return work();
    }

    let mut hasher = DefaultHasher::new();
    sender.hash(&mut hasher);
    let queue = hasher.finish() as usize % QUEUES;

    // The semaphores are never closed, so these cannot fail.
    let _turn = POOL.queues[queue].acquire().await;
    let _worker = POOL.workers.acquire().await;
    block_in_place(work)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use futures_util::{FutureExt, future::join_all};

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_newcomer_does_not_wait_for_all_of_another_senders_backlog() {
        let workers = POOL.workers.available_permits();
        let all_busy = POOL.workers.acquire_many(workers as u32).await;

        let served = Mutex::new(Vec::new());
        let senders = iter::repeat_n("flooder", 20).chain(["newcomer"]);
        let jobs = senders.map(|sender| {
            let served = &served;
            offload(sender, usize::MAX, move || {
                served.lock().unwrap().push(sender)
            })
        });
        let mut jobs = join_all(jobs);
        assert!((&mut jobs).now_or_never().is_none());

        drop(all_busy);
        jobs.await;

        let served = served.into_inner().unwrap();
        let place = served.iter().position(|sender| *sender == "newcomer");
        assert!(place.unwrap() < 20, "{served:?}");
    }
}
