//! Sends queued deliveries, and schedules another attempt for those that fail.

use std::{collections::HashMap, future::pending, time::Duration};

use chrono::TimeDelta;
use futures_util::{StreamExt, stream::FuturesUnordered};
use muster_common::{
    background::bounded,
    outbound::{self, Guard},
};
use reqwest::{Client, Url, redirect::Policy};
use sqlx::PgPool;
use tokio::{sync::OnceCell, time::timeout};

use super::{
    signature,
    store::deliveries::{self, AttemptOutcome, ClaimedDelivery},
};
use crate::ids::WebhookId;

/// The longest pause before looking for due deliveries again.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// How long to wait after each failed attempt. When the sixth fails, the delivery has failed.
///
/// The waiting is done in the database and not by a task, so that it survives a restart.
const RETRY_DELAYS: [TimeDelta; 5] = [
    TimeDelta::minutes(1),
    TimeDelta::minutes(5),
    TimeDelta::minutes(25),
    TimeDelta::minutes(125),
    TimeDelta::minutes(625),
];

pub struct WebhookDispatcher {
    db: PgPool,
    guard: Guard,
    /// The client is made on first use, because making it loads the system's certificates.
    client: OnceCell<Client>,
}

impl WebhookDispatcher {
    pub fn new(db: PgPool, guard: Guard) -> Self {
        WebhookDispatcher {
            db,
            guard,
            client: OnceCell::new(),
        }
    }

    /// Runs for ever.
    pub async fn run(&self) {
        let mut attempts = FuturesUnordered::new();
        let mut busy = BusyWebhooks::default();

        loop {
            // A failure was logged where it happened, and the deliveries stay due.
            let claimed = bounded(deliveries::claim_due(&self.db, &busy.ids())).await;
            for delivery in claimed.unwrap_or_default() {
                busy.start_attempt(delivery.webhook_id);
                attempts.push(self.attempt(delivery));
            }

            // Look again after a pause, or as soon as a webhook has no attempt under way. Awaiting
            // this is also what drives the attempts.
            let a_webhook_is_idle = async {
                while let Some(webhook) = attempts.next().await {
                    busy.finish_attempt(webhook);
                    if !busy.contains(webhook) {
                        return;
                    }
                }
                pending().await
            };
            let _ = timeout(POLL_INTERVAL, a_webhook_is_idle).await;
        }
    }

    /// Makes one attempt, records how it ended, and returns the webhook that it was for.
    async fn attempt(&self, delivery: ClaimedDelivery) -> WebhookId {
        let result = self.post(&delivery).await;
        let outcome = outcome_of(result, delivery.earlier_attempts);

        // If this fails, the lease lapses and the delivery is sent again.
        let _ = bounded(deliveries::record_attempt(&self.db, &delivery, outcome)).await;
        delivery.webhook_id
    }

    /// The error is the text that the list of deliveries shows.
    async fn post(&self, delivery: &ClaimedDelivery) -> Result<(), String> {
        let url = Url::parse(&delivery.url).map_err(|_| "the URL is malformed")?;
        self.guard
            .check(&url)
            .map_err(|refused| refused.to_string())?;
        let client = self.client().await.map_err(outbound::root_cause)?;

        let timestamp = muster_common::now().timestamp();
        let signature = signature::sign(&delivery.secret, delivery.id, timestamp, &delivery.body)
            .map_err(|_| "the secret is unusable")?;

        let response = client
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", delivery.id.to_string())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature)
            .body(delivery.body.clone())
            .send()
            .await
            .map_err(outbound::root_cause)?;

        let status = response.status();
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("it answered {status}"))
        }
    }

    async fn client(&self) -> reqwest::Result<&Client> {
        // A redirect would turn the POST into a GET, or hand the event to someone else.
        let build = async || {
            self.guard
                .client()
                .redirect(Policy::none())
                .timeout(REQUEST_TIMEOUT)
                .build()
        };
        self.client.get_or_try_init(build).await
    }
}

/// Decides what follows an attempt.
fn outcome_of(result: Result<(), String>, earlier_attempts: i32) -> AttemptOutcome {
    let Err(error) = result else {
        return AttemptOutcome::Delivered;
    };

    match RETRY_DELAYS.get(earlier_attempts as usize) {
        Some(&delay) => AttemptOutcome::Retry { error, delay },
        None => AttemptOutcome::Failed { error },
    }
}

/// The webhooks that have attempts under way, with how many each has.
#[derive(Default)]
struct BusyWebhooks(HashMap<WebhookId, usize>);

impl BusyWebhooks {
    fn ids(&self) -> Vec<WebhookId> {
        self.0.keys().copied().collect()
    }

    fn contains(&self, webhook: WebhookId) -> bool {
        self.0.contains_key(&webhook)
    }

    fn start_attempt(&mut self, webhook: WebhookId) {
        *self.0.entry(webhook).or_default() += 1;
    }

    fn finish_attempt(&mut self, webhook: WebhookId) {
        match self.0.get_mut(&webhook) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                self.0.remove(&webhook);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_success_ends_a_delivery_even_at_the_last_attempt() {
        assert_eq!(outcome_of(Ok(()), 5), AttemptOutcome::Delivered);
    }

    #[test]
    fn each_failure_waits_five_times_as_long_as_the_one_before() {
        for (earlier_attempts, minutes) in (0..).zip([1, 5, 25, 125, 625]) {
            let expected = AttemptOutcome::Retry {
                error: "down".into(),
                delay: TimeDelta::minutes(minutes),
            };
            assert_eq!(outcome_of(Err("down".into()), earlier_attempts), expected);
        }
    }

    #[test]
    fn the_sixth_failure_is_final() {
        let expected = AttemptOutcome::Failed {
            error: "down".into(),
        };

        assert_eq!(outcome_of(Err("down".into()), 5), expected);
    }

    #[test]
    fn a_webhook_is_busy_until_its_last_attempt_finishes() {
        let webhook = WebhookId::generate();
        let mut busy = BusyWebhooks::default();
        busy.start_attempt(webhook);
        busy.start_attempt(webhook);

        busy.finish_attempt(webhook);
        assert_eq!(busy.ids(), [webhook]);

        busy.finish_attempt(webhook);
        assert!(!busy.contains(webhook));
    }
}
