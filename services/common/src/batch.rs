//! Serves concurrent callers together, with one round trip and one commit.
//!
//! Nobody waits for a batch to fill. A caller that comes alone is served at once, and those who come meanwhile go
//! together next.

use std::{
    iter::{from_fn, once},
    sync::Arc,
    time::Duration,
};

use futures_util::future::{BoxFuture, join_all};
use opentelemetry::{Context, context::FutureExt};
use tokio::{
    sync::{mpsc, oneshot},
    task::yield_now,
    time::timeout,
};
use tonic::Code;

use crate::{Error, Result, telemetry::BatchTraces};

const MAX_BATCH_SIZE: usize = 128;
/// A batch that takes longer has met a lock or a dead link, and the next does not wait for it.
const SLOW_BATCH: Duration = Duration::from_millis(20);

/// Gives one output for each input, in order. When it fails, it has changed nothing that doing it again would double.
pub type Work<C, In, Out> = for<'a> fn(&'a C, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

pub struct Batcher<In, Out>(mpsc::UnboundedSender<(In, Waiter<Out>)>);

struct Waiter<Out> {
    answer: oneshot::Sender<Result<Out>>,
    trace: Context,
}

impl<In, Out> Clone for Batcher<In, Out> {
    fn clone(&self) -> Self {
        Batcher(self.0.clone())
    }
}

impl<In: Send + Sync + 'static, Out: Send + 'static> Batcher<In, Out> {
    pub fn new<C: Send + Sync + 'static>(context: C, work: Work<C, In, Out>) -> Self {
        let ((sender, mut queue), context) = (
            mpsc::unbounded_channel::<(In, Waiter<Out>)>(),
            Arc::new(context),
        );
        tokio::spawn(async move {
            while let Some(first) = queue.recv().await {
                // Callers that are already running may join.
                yield_now().await;
                let waiting = once(first)
                    .chain(from_fn(|| queue.try_recv().ok()))
                    .take(MAX_BATCH_SIZE);
                let (inputs, waiters) = waiting
                    .filter(|(_, waiter)| !waiter.answer.is_closed())
                    .unzip();
                let mut batch = Box::pin(serve(context.clone(), work, inputs, waiters));
                if timeout(SLOW_BATCH, &mut batch).await.is_err() {
                    tokio::spawn(batch);
                }
            }
        });
        Batcher(sender)
    }

    pub async fn call(&self, input: In) -> Result<Out> {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send((
            input,
            Waiter {
                answer,
                trace: Context::current(),
            },
        ));
        answered
            .await
            .map_err(|_| Error::internal("a batch gave no answer"))?
    }
}

async fn serve<C, In, Out>(
    context: Arc<C>,
    work: Work<C, In, Out>,
    inputs: Vec<In>,
    mut waiters: Vec<Waiter<Out>>,
) {
    let traces = BatchTraces::among(waiters.iter().map(|waiter| &waiter.trace));
    let outcomes = async {
        match work(&context, &inputs).await {
            Ok(outputs) => outputs.into_iter().map(Ok).collect(),
            Err(error) if inputs.len() == 1 || error.code == Code::Unavailable => {
                inputs.iter().map(|_| Err(error.clone())).collect()
            }
            // One caller's trouble must not be the others'.
            Err(_) => {
                let alone = join_all(inputs.chunks(1).map(|input| work(&context, input))).await;
                Vec::from_iter(
                    alone
                        .into_iter()
                        .map(|outcome| outcome?.pop().ok_or_else(|| Error::internal("no output"))),
                )
            }
        }
    };
    // The callers' deadlines are the batch's.
    let abandoned = async {
        for waiter in &mut waiters {
            waiter.answer.closed().await;
        }
    };
    let outcomes = tokio::select! {
        biased;
        () = abandoned => return,
        outcomes = outcomes.with_context(traces) => outcomes,
    };
    for (waiter, outcome) in waiters.into_iter().zip(outcomes) {
        let _ = waiter.answer.send(outcome);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers with the input and the size of its batch. It refuses 13, and hangs on 99.
    fn batcher() -> Batcher<u32, (u32, usize)> {
        Batcher::new((), |(), inputs| {
            Box::pin(async move {
                if inputs.contains(&99) {
                    std::future::pending::<()>().await;
                }
                if inputs.contains(&13) {
                    return Err(Error::invalid("", "is unlucky"));
                }
                Ok(inputs.iter().map(|input| (*input, inputs.len())).collect())
            })
        })
    }

    #[tokio::test]
    async fn concurrent_callers_share_a_batch_and_not_each_others_faults() {
        let batcher = batcher();
        let all = async |inputs: [u32; 3]| {
            Vec::from_iter(
                join_all(inputs.map(|it| batcher.call(it)))
                    .await
                    .into_iter()
                    .map(Result::ok),
            )
        };
        assert_eq!(
            all([1, 2, 3]).await,
            [Some((1, 3)), Some((2, 3)), Some((3, 3))]
        );
        assert_eq!(all([1, 13, 3]).await, [Some((1, 1)), None, Some((3, 1))]);
    }

    #[tokio::test]
    async fn a_batch_that_hangs_holds_up_no_later_one() {
        let batcher = batcher();
        let later = async {
            tokio::time::sleep(SLOW_BATCH / 2).await;
            batcher.call(1).await
        };
        tokio::select! {
            _ = batcher.call(99) => unreachable!(),
            answer = timeout(Duration::from_secs(10), later) => assert_eq!(answer.unwrap().unwrap(), (1, 1)),
        }
    }
}
