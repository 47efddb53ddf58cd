//! Sends queued deliveries, in rounds of a few for each webhook.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::join_all;
use muster_common::{background::bounded, outbound::Guard};
use sqlx::PgPool;
use tokio::{
    task::{self, JoinSet},
    time::timeout,
};

use super::{
    outcome::AttemptOutcome,
    sender::Sender,
    store::attempts::{self, ClaimedDelivery},
};
use crate::ids::WebhookId;

/// The longest pause before looking for due deliveries again.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct WebhookDispatcher {
    db: PgPool,
    sender: Arc<Sender>,
}

impl WebhookDispatcher {
    pub fn new(db: PgPool, guard: Guard) -> Self {
        WebhookDispatcher {
            db,
            sender: Arc::new(Sender::new(guard)),
        }
    }

    /// Runs for ever.
    pub async fn run(&self) {
        let mut rounds = Rounds::default();

        loop {
            // A failure was logged where it happened, and the deliveries stay due.
            let claimed = bounded(attempts::claim_due(&self.db, &rounds.busy_webhooks())).await;

            for (webhook, deliveries) in by_webhook(claimed.unwrap_or_default()) {
                rounds.start(webhook, self.clone().attempt_all(deliveries));
            }
            let _ = timeout(POLL_INTERVAL, rounds.wait_for_one()).await;
        }
    }

    async fn attempt_all(self, deliveries: Vec<ClaimedDelivery>) {
        join_all(deliveries.iter().map(|delivery| self.attempt(delivery))).await;
    }

    /// Makes one attempt, and records how it ended.
    async fn attempt(&self, delivery: &ClaimedDelivery) {
        let result = self.sender.post(delivery).await;
        let outcome = AttemptOutcome::of(result, delivery.earlier_attempts, rand::random());

        // If this fails, the lease lapses and the delivery is sent again.
        let _ = bounded(attempts::record(&self.db, delivery, outcome)).await;
    }
}

fn by_webhook(deliveries: Vec<ClaimedDelivery>) -> HashMap<WebhookId, Vec<ClaimedDelivery>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for delivery in deliveries {
        groups
            .entry(delivery.webhook_id)
            .or_default()
            .push(delivery);
    }
    groups
}

/// The rounds that are under way. Each is a task, so that it goes on while a claim is slow.
#[derive(Default)]
struct Rounds {
    tasks: JoinSet<()>,
    webhooks: HashMap<task::Id, WebhookId>,
}

impl Rounds {
    fn start(&mut self, webhook: WebhookId, round: impl Future<Output = ()> + Send + 'static) {
        let task = self.tasks.spawn(round);
        self.webhooks.insert(task.id(), webhook);
    }

    fn busy_webhooks(&self) -> Vec<WebhookId> {
        self.webhooks.values().copied().collect()
    }

    /// Waits until a round has ended, which is for ever if none is under way.
    async fn wait_for_one(&mut self) {
        let mut ended = self.tasks.join_next_with_id().await;
        if ended.is_none() {
            std::future::pending::<()>().await;
        }

        while let Some(result) = ended {
            let id = match result {
                Ok((id, ())) => id,
                Err(panic) => panic.id(),
            };
            self.webhooks.remove(&id);
            ended = self.tasks.try_join_next_with_id();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_webhook_is_busy_until_its_round_ends() {
        let slow = WebhookId::generate();
        let mut rounds = Rounds::default();
        rounds.start(slow, pending());
        rounds.start(WebhookId::generate(), async {});
        assert_eq!(rounds.busy_webhooks().len(), 2);

        rounds.wait_for_one().await;

        assert_eq!(rounds.busy_webhooks(), [slow]);
    }

    #[tokio::test]
    async fn a_round_goes_on_while_the_dispatcher_does_something_else() {
        let (sender, sent) = oneshot::channel();
        let mut rounds = Rounds::default();

        rounds.start(WebhookId::generate(), async { sender.send(()).unwrap() });

        assert!(timeout(Duration::from_secs(10), sent).await.is_ok());
    }
}
