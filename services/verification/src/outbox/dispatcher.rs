//! Delivers the outbox's news to ingest.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use muster_common::{Result, batch::Batcher, client::Peer};
use muster_proto::ingest::v1::{News, TellNewsRequest, news_service_client::NewsServiceClient};
use sqlx::PgPool;
use tokio::time::{sleep, timeout};

use crate::{
    ids::TaskId,
    outbox::store::{self, NewsKey},
};

/// How long the first delivery of an item may take, before it is left to the redeliveries.
const FIRST_DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);
/// The deadline of one call to ingest.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// News that only webhooks wait for leaves when the clock reaches a multiple of this.
const TICK_MILLIS: u32 = 100;
/// How many items one round of redelivery claims.
const REDELIVERIES_PER_ROUND: i64 = 100;

#[derive(Clone)]
pub struct Outbox {
    db: PgPool,
    /// Delivers all of a task's pending news.
    deliveries: Batcher<TaskId, ()>,
}

impl Outbox {
    pub fn new(db: &PgPool, ingest: &Peer) -> Self {
        let dispatcher = Dispatcher {
            db: db.clone(),
            ingest: ingest.clone(),
        };
        Outbox {
            db: db.clone(),
            deliveries: Batcher::new(dispatcher, |dispatcher, task_ids| {
                Box::pin(dispatcher.deliver(task_ids))
            }),
        }
    }

    /// Tries to deliver a task's news. If ingest fails or is slow, the news stays in the outbox.
    pub async fn deliver_now(&self, task_id: TaskId) {
        let _ = timeout(FIRST_DELIVERY_TIMEOUT, self.deliveries.call(task_id)).await;
    }

    /// Does the same in the background at the next tick, so that a tick's news travels together.
    pub fn deliver_soon(&self, task_id: TaskId) {
        let since_tick = muster_common::now().timestamp_subsec_millis() % TICK_MILLIS;
        let until_tick = Duration::from_millis((TICK_MILLIS - since_tick).into());

        let outbox = self.clone();
        tokio::spawn(async move {
            sleep(until_tick).await;
            outbox.deliver_now(task_id).await;
        });
    }

    /// Sends some news again that ingest has not taken. Returns whether there was any.
    pub async fn redeliver_due(&self) -> Result<bool> {
        let task_ids = store::claim_due(&self.db, REDELIVERIES_PER_ROUND).await?;

        let deliveries = task_ids.iter().map(|id| self.deliveries.call(*id));
        for outcome in join_all(deliveries).await {
            outcome?;
        }
        Ok(!task_ids.is_empty())
    }
}

struct Dispatcher {
    db: PgPool,
    ingest: Peer,
}

impl Dispatcher {
    /// Sends the tasks' pending news, each task's in order.
    ///
    /// Two senders at once do no harm, because ingest ignores a repeat.
    async fn deliver(&self, task_ids: &[TaskId]) -> Result<Vec<()>> {
        let mut pending = store::pending(&self.db, task_ids).await?;

        while !pending.is_empty() {
            let news = take_oldest_of_each_task(&mut pending);
            let keys: Vec<_> = news.iter().map(NewsKey::from).collect();
            self.send(news).await?;
            store::remove(&self.db, &keys).await?;
        }
        Ok(vec![(); task_ids.len()])
    }

    async fn send(&self, news: Vec<News>) -> Result<()> {
        let request = self.ingest.request(TellNewsRequest { news }, CALL_TIMEOUT);
        NewsServiceClient::new(self.ingest.channel())
            .tell_news(request)
            .await
            .map_err(|status| self.ingest.failure(&status))?;
        Ok(())
    }
}

/// `pending` lists each task's oldest news first.
fn take_oldest_of_each_task(pending: &mut Vec<News>) -> Vec<News> {
    let mut seen = HashSet::new();
    pending
        .extract_if(.., |news| seen.insert(news.task_id.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn news(task_id: &str, sequence: i32) -> News {
        News {
            task_id: task_id.into(),
            sequence,
            ..News::default()
        }
    }

    #[test]
    fn a_call_carries_only_the_oldest_news_of_each_task() {
        let mut pending = vec![news("a", 1), news("a", 2), news("a", 3), news("b", 7)];

        let taken = take_oldest_of_each_task(&mut pending);

        assert_eq!(taken, [news("a", 1), news("b", 7)]);
        assert_eq!(pending, [news("a", 2), news("a", 3)]);
    }
}
