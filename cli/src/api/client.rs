//! The gateway, as the commands call it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use muster_common::outbound::root_cause;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;

use crate::commands::{each, text};

pub struct Client {
    base: String,
    key: Option<String>,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str, key: Option<String>) -> Result<Self> {
        let mut http = reqwest::Client::builder().timeout(Duration::from_secs(90));
        if url.starts_with("http://") {
            // Loading the system's certificates is most of what a command costs.
            http = http.tls_certs_only([]);
        }
        Ok(Client {
            base: format!(
                "{}/api/v1",
                url.trim_end_matches('/').trim_end_matches("/api/v1")
            ),
            key,
            http: http.build()?,
        })
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(|| self.http.get(format!("{}{path}", self.base)), 5)
            .await
    }

    pub fn with_key(&self, key: &str) -> Self {
        Client {
            base: self.base.clone(),
            key: Some(key.into()),
            http: self.http.clone(),
        }
    }

    pub async fn put(&self, path: &str, body: &str) -> Result<Value> {
        self.send(
            || {
                self.http
                    .put(format!("{}{path}", self.base))
                    .body(body.to_owned())
            },
            5,
        )
        .await
    }

    /// For a write that must not be repeated blindly.
    pub async fn post(&self, path: &str, body: &str) -> Result<Value> {
        self.send(
            || {
                self.http
                    .post(format!("{}{path}", self.base))
                    .body(body.to_owned())
            },
            1,
        )
        .await
    }

    /// For a write that takes an idempotency key, and so can be retried.
    pub async fn post_idempotent(&self, path: &str, body: &str) -> Result<Value> {
        let once = muster_common::auth::generate("cli");
        self.send(
            || {
                self.http
                    .post(format!("{}{path}", self.base))
                    .header("idempotency-key", &once)
                    .body(body.to_owned())
            },
            5,
        )
        .await
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder, attempts: u32) -> Result<Value> {
        let mut attempt = 1;
        let response = loop {
            let sent = self
                .key
                .iter()
                .fold(request(), |request, key| request.bearer_auth(key))
                .send()
                .await;
            let passing = sent.as_ref().map_or(true, |it| {
                [
                    StatusCode::SERVICE_UNAVAILABLE,
                    StatusCode::TOO_MANY_REQUESTS,
                ]
                .contains(&it.status())
            });
            if !passing || attempt == attempts {
                break sent.map_err(|error| {
                    anyhow!("cannot reach {}: {}", self.base, root_cause(error))
                })?;
            }
            let asked = sent
                .ok()
                .and_then(|it| it.headers().get("retry-after")?.to_str().ok()?.parse().ok());
            tokio::time::sleep(
                asked.map_or(Duration::from_millis(200) * attempt, |seconds: u64| {
                    Duration::from_secs(seconds.min(60))
                }),
            )
            .await;
            attempt += 1;
        };
        let body: Value = response
            .json()
            .await
            .with_context(|| format!("{} did not answer with JSON", self.base))?;
        let Some(error) = body.get("error") else {
            return Ok(body);
        };
        let others = each(&error["fields"])
            .skip(1)
            .map(|fault| format!("\n{} {}", text(&fault["path"]), text(&fault["problem"])));
        Err(anyhow!(
            "{} ({}){}",
            text(&error["message"]),
            text(&error["code"]),
            others.collect::<String>()
        ))
    }
}
