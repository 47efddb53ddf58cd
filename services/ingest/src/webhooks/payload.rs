//! What webhooks are sent, and how it is written. No I/O.
//!
//! A [`Notice`] is an event in a form that suits every format. Verification makes the notices of
//! its own events, and this module makes those about agents.
//!
//! The keys of every JSON object in a body are in alphabetical order, so the fields here are too.

use chrono::{DateTime, Utc};
use muster_common::{Error, Result};
use muster_proto::ingest::v1::{Notice, WebhookFormat};
use serde::Serialize;

const HEALTH_CHANGED: &str = "health.changed";
const VERDICT_CHANGED: &str = "verdict.changed";

/// The events that a webhook can subscribe to.
pub const EVENT_TYPES: [&str; 4] = [
    "receipt.issued",
    "decision.needed",
    HEALTH_CHANGED,
    VERDICT_CHANGED,
];

/// The data of a `health.changed` event.
#[derive(Serialize)]
pub struct HealthChanged<'a> {
    pub agent_id: &'a str,
    pub from: &'a str,
    /// The agent's name.
    pub name: &'a str,
    pub reason: &'a str,
    pub to: &'a str,
}

impl HealthChanged<'_> {
    pub fn to_notice(&self) -> Result<Notice> {
        Ok(Notice {
            event: HEALTH_CHANGED.into(),
            data: to_json(self)?,
            line: format!(
                "Agent {:?} went from {} to {}. {}",
                self.name, self.from, self.to, self.reason
            ),
        })
    }
}

/// The data of a `verdict.changed` event.
#[derive(Serialize)]
pub struct VerdictChanged<'a> {
    pub agent_id: &'a str,
    /// An item's first verdict has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<&'a str>,
    pub item_id: &'a str,
    /// The agent's name.
    pub name: &'a str,
    pub reason: &'a str,
    pub to: &'a str,
}

impl VerdictChanged<'_> {
    pub fn to_notice(&self) -> Result<Notice> {
        Ok(Notice {
            event: VERDICT_CHANGED.into(),
            data: to_json(self)?,
            line: format!(
                "Agent {:?} has {:?} as {}. {}",
                self.name, self.item_id, self.to, self.reason
            ),
        })
    }
}

#[derive(Serialize)]
struct JsonBody<'a> {
    /// Its shape is known only to the service that made the notice.
    data: serde_json::Value,
    timestamp: DateTime<Utc>,
    #[serde(rename = "type")]
    event_type: &'a str,
}

#[derive(Serialize)]
struct SlackBody {
    text: String,
}

/// Writes the body of the request that tells of `notice`, which happened at `at`.
pub fn body(notice: &Notice, format: WebhookFormat, at: DateTime<Utc>) -> Result<String> {
    match format {
        WebhookFormat::Json | WebhookFormat::Unspecified => to_json(&JsonBody {
            data: serde_json::from_str(&notice.data).unwrap_or_default(),
            timestamp: at,
            event_type: &notice.event,
        }),
        WebhookFormat::Slack => to_json(&SlackBody {
            text: escape_for_slack(&notice.line),
        }),
    }
}

/// Slack reads three characters as markup, with which an agent's name could mention everyone or
/// pose as a link.
fn escape_for_slack(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}
