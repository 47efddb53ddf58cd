//! Sends requests to the gateway, and retries those that are safe to repeat.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::Retryable;
use muster_common::{auth, outbound::root_cause};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::RETRY_AFTER};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::error::ApiError;

const API_PREFIX: &str = "/api/v1";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);

/// How often a request that is safe to repeat is sent, the first time included.
const MAX_ATTEMPTS: u32 = 5;
/// The delay before the first retry. Each later delay is longer by as much again.
const RETRY_DELAY_STEP: Duration = Duration::from_millis(200);
/// The longest delay that a server can ask for.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// A successful reply.
pub struct Reply<T> {
    /// The fields that the commands read.
    pub body: T,
    /// The whole reply, for printing or saving.
    pub json: Value,
}

/// One server, and the key to call it with.
pub struct Client {
    base_url: String,
    key: Option<String>,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str, key: Option<String>) -> Result<Self> {
        let mut http = reqwest::Client::builder().timeout(REQUEST_TIMEOUT);
        if url.starts_with("http://") {
            // Loading the system's certificates is most of what a command costs.
            http = http.tls_certs_only([]);
        }

        Ok(Client {
            base_url: base_url(url),
            key,
            http: http.build()?,
        })
    }

    /// A client for the same server, with another key.
    pub fn with_key(&self, key: String) -> Self {
        Client {
            base_url: self.base_url.clone(),
            key: Some(key),
            http: self.http.clone(),
        }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<T>> {
        let request = || self.request(Method::GET, path);
        self.call(request, MAX_ATTEMPTS).await
    }

    pub(super) async fn put<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &str,
    ) -> Result<Reply<T>> {
        let request = || self.request(Method::PUT, path).body(body.to_owned());
        self.call(request, MAX_ATTEMPTS).await
    }

    /// Sends a write once, because repeating it could do it twice.
    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &str,
    ) -> Result<Reply<T>> {
        let request = || self.request(Method::POST, path).body(body.to_owned());
        self.call(request, 1).await
    }

    /// Sends a write with an idempotency key, which makes it safe to retry.
    pub(super) async fn post_idempotent<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &str,
    ) -> Result<Reply<T>> {
        let idempotency_key = auth::generate("cli");
        let request = || {
            self.request(Method::POST, path)
                .header("idempotency-key", &idempotency_key)
                .body(body.to_owned())
        };
        self.call(request, MAX_ATTEMPTS).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.base_url));
        match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
        attempts: u32,
    ) -> Result<Reply<T>> {
        let delays = (1..attempts).map(|attempt| RETRY_DELAY_STEP * attempt);
        let outcome = (|| send(request()))
            .retry(delays)
            .adjust(TransientFailure::delay)
            .await;

        match outcome {
            Ok(response) => self.read(response).await,
            Err(TransientFailure::Busy(response)) => self.read(*response).await,
            Err(TransientFailure::Unreachable(error)) => {
                bail!("cannot reach {}: {}", self.base_url, root_cause(error))
            }
        }
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<Reply<T>> {
        let json: Value = response
            .json()
            .await
            .with_context(|| format!("{} did not answer with JSON", self.base_url))?;

        if let Some(error) = json.get("error") {
            bail!(ApiError::deserialize(error).unwrap_or_default());
        }

        let body = T::deserialize(&json)
            .with_context(|| format!("{} did not answer as Muster does", self.base_url))?;
        Ok(Reply { body, json })
    }
}

/// The URL that paths are appended to. A user may give it with or without the prefix.
fn base_url(url: &str) -> String {
    let server = url.trim_end_matches('/').trim_end_matches(API_PREFIX);
    format!("{server}{API_PREFIX}")
}

async fn send(request: RequestBuilder) -> Result<Response, TransientFailure> {
    let response = request
        .send()
        .await
        .map_err(TransientFailure::Unreachable)?;

    match response.status() {
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
            Err(TransientFailure::Busy(Box::new(response)))
        }
        _ => Ok(response),
    }
}

/// A failure that another attempt might not meet.
enum TransientFailure {
    Unreachable(reqwest::Error),
    Busy(Box<Response>),
}

impl TransientFailure {
    /// How long to wait before the next attempt. `planned` is `None` when none is left.
    fn delay(&self, planned: Option<Duration>) -> Option<Duration> {
        let planned = planned?;
        match self {
            Self::Unreachable(_) => Some(planned),
            Self::Busy(response) => Some(retry_after(response).unwrap_or(planned)),
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER)?;
    let seconds = header.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use axum::http;

    use super::*;

    fn busy(retry_after: &str) -> TransientFailure {
        let response = http::Response::builder()
            .header(RETRY_AFTER, retry_after)
            .body("")
            .unwrap();
        TransientFailure::Busy(Box::new(response.into()))
    }

    #[test]
    fn the_prefix_is_added_once() {
        for url in ["http://host", "http://host/", "http://host/api/v1/"] {
            assert_eq!(base_url(url), "http://host/api/v1");
        }
    }

    #[test]
    fn the_server_chooses_the_delay_up_to_a_limit() {
        let planned = Some(RETRY_DELAY_STEP);
        assert_eq!(busy("3").delay(planned), Some(Duration::from_secs(3)));
        assert_eq!(busy("3600").delay(planned), Some(MAX_RETRY_AFTER));
        assert_eq!(busy("soon").delay(planned), planned);
    }

    #[test]
    fn the_server_cannot_ask_for_more_attempts() {
        assert_eq!(busy("3").delay(None), None);
    }
}
