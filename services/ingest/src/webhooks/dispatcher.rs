//! Sends queued webhooks, signed as Standard Webhooks says.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::TimeDelta;
use futures_util::{StreamExt, stream::FuturesUnordered};
use hmac::{Hmac, Mac};
use muster_common::{
    background::bounded,
    outbound::{self, Guard},
};
use reqwest::{Client, Url, redirect::Policy};
use sha2::Sha256;
use sqlx::PgPool;
use tokio::sync::OnceCell;
use uuid::Uuid;

use crate::{webhooks::store as webhooks, webhooks::store::ClaimedDelivery};

/// The minutes to wait after each failed attempt but the sixth.
const RETRY_DELAYS: [i64; 5] = [1, 5, 25, 125, 625];

pub struct WebhookDispatcher {
    pub guard: Guard,
    /// Made on first use: it loads the system's certificates.
    client: OnceCell<Client>,
}

impl WebhookDispatcher {
    pub fn new(guard: Guard) -> Self {
        WebhookDispatcher {
            guard,
            client: OnceCell::new(),
        }
    }

    pub async fn run(&self, db: &PgPool) {
        let (mut under_way, mut busy) = (FuturesUnordered::new(), HashMap::<Uuid, usize>::new());
        loop {
            // A failure was logged where it happened, and the deliveries stay due.
            for attempt in bounded(webhooks::claim_due(
                db,
                &Vec::from_iter(busy.keys().copied()),
            ))
            .await
            .unwrap_or_default()
            {
                *busy.entry(attempt.webhook_id).or_default() += 1;
                under_way.push(self.attempt(db, attempt));
            }
            // Looks again after a pause, or as soon as a subscription has nothing under way.
            let one_is_idle = async {
                while let Some(webhook) = under_way.next().await {
                    if *busy
                        .entry(webhook)
                        .and_modify(|count| *count -= 1)
                        .or_default()
                        == 0
                    {
                        return busy.remove(&webhook);
                    }
                }
                std::future::pending().await
            };
            let _ = tokio::time::timeout(Duration::from_millis(500), one_is_idle).await;
        }
    }

    async fn attempt(&self, db: &PgPool, attempt: ClaimedDelivery) -> Uuid {
        let error = self.post(&attempt).await.err();
        let wait = RETRY_DELAYS
            .get(attempt.attempts as usize)
            .filter(|_| error.is_some())
            .copied()
            .map(TimeDelta::minutes);
        // If this fails, the lease lapses and the delivery is sent again.
        let _ = bounded(webhooks::finish(db, &attempt, error, wait)).await;
        attempt.webhook_id
    }

    async fn post(&self, attempt: &ClaimedDelivery) -> Result<(), String> {
        let url: Url = attempt.url.parse().map_err(|_| "the URL is malformed")?;
        self.guard
            .check(&url)
            .map_err(|refused| refused.to_string())?;
        // A redirect would turn the POST into a GET, or hand the event to someone else.
        let build = async || {
            self.guard
                .client()
                .redirect(Policy::none())
                .timeout(Duration::from_secs(15))
                .build()
        };
        let client = self
            .client
            .get_or_try_init(build)
            .await
            .map_err(outbound::root_cause)?;

        let (id, timestamp) = (attempt.id.to_string(), muster_common::now().timestamp());
        let mac = Hmac::<Sha256>::new_from_slice(&attempt.secret)
            .map_err(|_| "the secret is unusable")?;
        let signature = BASE64_STANDARD.encode(
            mac.chain_update(format!("{id}.{timestamp}.{}", attempt.body))
                .finalize()
                .into_bytes(),
        );
        let request = client
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", id);
        let request = request
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{signature}"));
        let status = request
            .body(attempt.body.clone())
            .send()
            .await
            .map_err(outbound::root_cause)?
            .status();
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("it answered {status}"))
        }
    }
}
