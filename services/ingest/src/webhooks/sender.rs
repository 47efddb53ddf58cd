//! Posts one delivery to its receiver.

use std::time::Duration;

use muster_common::outbound::{self, Guard};
use reqwest::{Client, Url, header::RETRY_AFTER, redirect::Policy};
use tokio::{sync::OnceCell, time::timeout};

use super::{outcome::Answer, signature, store::attempts::ClaimedDelivery};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Sender {
    guard: Guard,
    /// The client is made on first use, because making it loads the system's certificates.
    client: OnceCell<Client>,
}

impl Sender {
    pub fn new(guard: Guard) -> Self {
        Sender {
            guard,
            client: OnceCell::new(),
        }
    }

    /// The error is the text that the list of deliveries shows.
    pub async fn post(&self, delivery: &ClaimedDelivery) -> Result<Answer, String> {
        let url = Url::parse(&delivery.url).map_err(|_| "the URL is malformed")?;
        timeout(LOOKUP_TIMEOUT, self.guard.check_resolved(&url))
            .await
            .map_err(|_| "its host's name was not resolved in time")?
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

        let retry_after = response.headers().get(RETRY_AFTER);
        Ok(Answer {
            status: response.status(),
            retry_after: retry_after.and_then(|value| value.to_str().ok().map(String::from)),
        })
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
