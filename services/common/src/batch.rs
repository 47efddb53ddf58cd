//! Serves concurrent callers together, with one round trip and one commit.
//!
//! Nobody waits for a batch to fill. A caller that comes alone is served at once, and those who
//! come meanwhile go together next. That, and keeping one caller's fault from the others, is why
//! this is no general batching library: those wait for a size or a timer, and fail as a whole.

use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use opentelemetry::{Context, context::FutureExt};
use tokio::{
    sync::{mpsc, oneshot},
    task::yield_now,
    time::timeout,
};
use tonic::Code;

use crate::{
    error::{Error, Result},
    telemetry::BatchTraces,
};

const MAX_BATCH_SIZE: usize = 128;

/// A batch that takes longer has met a lock or a dead connection, and the next starts beside it.
const SLOW_BATCH: Duration = Duration::from_millis(20);

/// Serves one batch, and gives one output for each input, in order.
///
/// It may be called again after it fails, so it must then have changed nothing that would double.
pub type Work<C, In, Out> = for<'a> fn(&'a C, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

pub struct Batcher<In, Out> {
    queue: mpsc::UnboundedSender<Queued<In, Out>>,
}

struct Queued<In, Out> {
    input: In,
    waiter: Waiter<Out>,
}

struct Waiter<Out> {
    reply: oneshot::Sender<Result<Out>>,
    trace: Context,
}

/// The inputs of one batch, and their callers in the same order.
struct Batch<In, Out> {
    inputs: Vec<In>,
    waiters: Vec<Waiter<Out>>,
}

impl<In, Out> Clone for Batcher<In, Out> {
    fn clone(&self) -> Self {
        Batcher {
            queue: self.queue.clone(),
        }
    }
}

impl<In: Send + Sync + 'static, Out: Send + 'static> Batcher<In, Out> {
    /// Starts a task that gives batches to `work`, until the last clone of the batcher is dropped.
    pub fn new<C: Send + Sync + 'static>(context: C, work: Work<C, In, Out>) -> Self {
        let (sender, mut queue) = mpsc::unbounded_channel();
        let context = Arc::new(context);

        tokio::spawn(async move {
            while let Some(first) = queue.recv().await {
                // Lets callers that are already running join this batch.
                yield_now().await;

                let batch = Batch::collect(first, &mut queue);
                let mut serving = Box::pin(batch.serve(context.clone(), work));
                if timeout(SLOW_BATCH, &mut serving).await.is_err() {
                    tokio::spawn(serving);
                }
            }
        });
        Batcher { queue: sender }
    }

    pub async fn call(&self, input: In) -> Result<Out> {
        let (reply, replied) = oneshot::channel();
        let waiter = Waiter {
            reply,
            trace: Context::current(),
        };
        // If the task has ended, this drops `reply`, which is reported below.
        let _ = self.queue.send(Queued { input, waiter });

        replied
            .await
            .map_err(|_| Error::internal("a batch gave no answer"))?
    }
}

impl<In, Out> Batch<In, Out> {
    /// Takes `first` and those that are queued behind it.
    fn collect(
        first: Queued<In, Out>,
        queue: &mut mpsc::UnboundedReceiver<Queued<In, Out>>,
    ) -> Self {
        let mut batch = Batch {
            inputs: Vec::new(),
            waiters: Vec::new(),
        };
        batch.add(first);
        for _ in 1..MAX_BATCH_SIZE {
            let Ok(next) = queue.try_recv() else { break };
            batch.add(next);
        }
        batch
    }

    fn add(&mut self, queued: Queued<In, Out>) {
        let has_given_up = queued.waiter.reply.is_closed();
        if !has_given_up {
            self.inputs.push(queued.input);
            self.waiters.push(queued.waiter);
        }
    }

    async fn serve<C>(mut self, context: Arc<C>, work: Work<C, In, Out>) {
        let traces = BatchTraces::context(self.waiters.iter().map(|waiter| &waiter.trace));
        let working = run(&*context, work, &self.inputs).with_context(traces);

        // A batch has no deadline of its own. It ends when every caller has given up.
        let abandoned = async {
            for waiter in &mut self.waiters {
                waiter.reply.closed().await;
            }
        };
        let results = tokio::select! {
            biased;
            () = abandoned => return,
            results = working => results,
        };

        for (waiter, result) in self.waiters.into_iter().zip(results) {
            let _ = waiter.reply.send(result);
        }
    }
}

/// Gives each input its own result.
async fn run<C, In, Out>(context: &C, work: Work<C, In, Out>, inputs: &[In]) -> Vec<Result<Out>> {
    let error = match work(context, inputs).await {
        Ok(outputs) => return outputs.into_iter().map(Ok).collect(),
        Err(error) => error,
    };
    if inputs.len() == 1 || error.code == Code::Unavailable {
        return inputs.iter().map(|_| Err(error.clone())).collect();
    }

    // One of the inputs may be at fault, so each is tried alone.
    let alone = inputs.chunks(1).map(async |input| {
        let mut outputs = work(context, input).await?;
        outputs.pop().ok_or_else(|| Error::internal("no output"))
    });
    join_all(alone).await
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio::time::sleep;

    use super::*;

    const REFUSED: u32 = 1001;
    const MEETS_AN_OUTAGE: u32 = 1002;
    const HANGS: u32 = 1003;

    #[derive(Debug, PartialEq)]
    struct Served {
        input: u32,
        batch_size: usize,
    }

    fn served(input: u32, batch_size: usize) -> Option<Served> {
        Some(Served { input, batch_size })
    }

    /// A batcher that counts its batches in `batches`.
    fn batcher(batches: Arc<AtomicUsize>) -> Batcher<u32, Served> {
        Batcher::new(batches, |batches, inputs| {
            Box::pin(async move {
                batches.fetch_add(1, Ordering::Relaxed);
                if inputs.contains(&HANGS) {
                    std::future::pending::<()>().await;
                }
                if inputs.contains(&REFUSED) {
                    return Err(Error::invalid("", "is refused"));
                }
                if inputs.contains(&MEETS_AN_OUTAGE) {
                    return Err(Error::still_unavailable("the database"));
                }
                let batch_size = inputs.len();
                Ok(inputs
                    .iter()
                    .map(|&input| Served { input, batch_size })
                    .collect())
            })
        })
    }

    async fn call_together(batcher: &Batcher<u32, Served>, inputs: &[u32]) -> Vec<Option<Served>> {
        join_all(
            inputs
                .iter()
                .map(async |&input| batcher.call(input).await.ok()),
        )
        .await
    }

    #[tokio::test]
    async fn concurrent_callers_share_a_batch() {
        let results = call_together(&batcher(Arc::default()), &[1, 2, 3]).await;
        assert_eq!(results, [served(1, 3), served(2, 3), served(3, 3)]);
    }

    #[tokio::test]
    async fn one_callers_fault_is_not_the_others() {
        let results = call_together(&batcher(Arc::default()), &[1, REFUSED, 3]).await;
        assert_eq!(results, [served(1, 1), None, served(3, 1)]);
    }

    #[tokio::test]
    async fn an_outage_fails_the_whole_batch_with_no_second_try() {
        let batches = Arc::new(AtomicUsize::new(0));
        let results = call_together(&batcher(batches.clone()), &[1, MEETS_AN_OUTAGE]).await;

        assert_eq!(results, [None, None]);
        assert_eq!(batches.load(Ordering::Relaxed), 1);
    }

    #[tokio::test]
    async fn a_batch_stops_at_its_greatest_size() {
        let inputs: Vec<u32> = (0..130).collect();
        let results = call_together(&batcher(Arc::default()), &inputs).await;

        assert_eq!(results[127], served(127, 128));
        assert_eq!(results[128], served(128, 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_batch_that_hangs_holds_up_no_later_one() {
        let batcher = batcher(Arc::default());
        let later = async {
            sleep(SLOW_BATCH / 2).await;
            timeout(SLOW_BATCH, batcher.call(1)).await
        };
        tokio::select! {
            _ = batcher.call(HANGS) => panic!("the batch that hangs gave an answer"),
            result = later => assert_eq!(result.unwrap().ok(), served(1, 1)),
        }
    }
}
