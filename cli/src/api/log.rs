//! Receipts, and the log that holds them.

use anyhow::Result;
use muster_receipt::{Entry, Keys};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    client::{Client, Reply},
    ids::ReceiptId,
};

/// How many entries of the log are read at a time.
pub const PAGE_SIZE: u16 = 1000;

#[derive(Deserialize)]
pub struct LogPage {
    pub entries: Vec<Entry>,
    /// Empty on the last page.
    #[serde(default)]
    pub next_page_token: String,
}

/// The reply of `GET /log/checkpoint`.
#[derive(Deserialize)]
pub struct CheckpointReply {
    /// A signed note.
    pub checkpoint: String,
}

impl Client {
    /// A receipt as JSON, to be saved unchanged.
    pub async fn receipt(&self, id: &ReceiptId) -> Result<Value> {
        let reply = self.get::<IgnoredAny>(&format!("/receipts/{id}")).await?;
        Ok(reply.json)
    }

    pub async fn log_keys(&self) -> Result<Reply<Keys>> {
        self.get("/log/key").await
    }

    /// One page of the log. The first page's token is empty.
    pub async fn log_page(&self, token: &str) -> Result<LogPage> {
        let path = format!("/log/entries?page_size={PAGE_SIZE}&page_token={token}");
        Ok(self.get(&path).await?.body)
    }
}
