//! The gateway, as the commands call it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use muster_common::outbound::explain;
use reqwest::Method;
use serde_json::Value;

use crate::local;

#[derive(clap::Args)]
pub struct Server {
    /// The server's address [default: http://127.0.0.1:8080]
    #[arg(long, env = "MUSTER_URL")]
    pub url: Option<String>,
}

pub struct Api {
    base: String,
    key: String,
    http: reqwest::Client,
}

impl Server {
    /// With `MUSTER_API_KEY`, else the admin's key.
    pub fn as_owner(&self) -> Result<Api> {
        let saved =
            || std::fs::read_to_string(local::home().ok()?.join("admin-key")).ok().filter(|_| self.url.is_none());
        let key =
            ["MUSTER_API_KEY", "MUSTER_ADMIN_KEY"].into_iter().find_map(|name| std::env::var(name).ok()).or_else(saved);
        let base = format!("{}/api/v1", self.url.as_deref().unwrap_or("http://127.0.0.1:8080").trim_end_matches('/'));
        let http = reqwest::Client::builder().timeout(Duration::from_secs(60)).build()?;
        Ok(Api { base, key: key.context("there is no key; set MUSTER_API_KEY")?.trim().into(), http })
    }
}

impl Api {
    pub async fn get(&self, path: &str) -> Result<Value> {
        let request = self.http.request(Method::GET, format!("{}{path}", self.base)).bearer_auth(&self.key);
        let response =
            request.send().await.map_err(|error| anyhow!("cannot reach {}: {}", self.base, explain(error)))?;
        let body: Value = response.json().await.with_context(|| format!("{} did not answer with JSON", self.base))?;
        if let Some(message) = body["error"]["message"].as_str() {
            bail!("{message}");
        }
        Ok(body)
    }
}
