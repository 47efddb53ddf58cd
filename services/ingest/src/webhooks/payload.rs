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

#[cfg(test)]
mod tests {
    use super::*;

    const VERDICT: VerdictChanged<'static> = VerdictChanged {
        agent_id: "7",
        from: Some("trial"),
        item_id: "crm",
        name: "bot",
        reason: "Why.",
        to: "promising",
    };

    fn body_of(data: &str, line: &str, format: WebhookFormat) -> String {
        let notice = Notice {
            event: "receipt.issued".into(),
            data: data.into(),
            line: line.into(),
        };
        body(&notice, format, "2026-03-01T09:15:00.250Z".parse().unwrap()).unwrap()
    }

    #[test]
    fn a_change_of_health_is_written_as_data_and_as_a_line() {
        let changed = HealthChanged {
            agent_id: "7",
            from: "on_track",
            name: "bot",
            reason: "Why.",
            to: "stalled",
        };

        let notice = changed.to_notice().unwrap();

        assert_eq!(notice.event, "health.changed");
        assert_eq!(
            notice.data,
            r#"{"agent_id":"7","from":"on_track","name":"bot","reason":"Why.","to":"stalled"}"#
        );
        assert_eq!(
            notice.line,
            r#"Agent "bot" went from on_track to stalled. Why."#
        );
    }

    #[test]
    fn a_change_of_verdict_is_written_as_data_and_as_a_line() {
        let notice = VERDICT.to_notice().unwrap();

        assert_eq!(notice.event, "verdict.changed");
        assert_eq!(
            notice.data,
            concat!(
                r#"{"agent_id":"7","from":"trial","item_id":"crm","#,
                r#""name":"bot","reason":"Why.","to":"promising"}"#,
            )
        );
        assert_eq!(notice.line, r#"Agent "bot" has "crm" as promising. Why."#);
    }

    #[test]
    fn a_first_verdict_has_no_from() {
        let first = VerdictChanged {
            from: None,
            ..VERDICT
        };

        assert_eq!(
            first.to_notice().unwrap().data,
            r#"{"agent_id":"7","item_id":"crm","name":"bot","reason":"Why.","to":"promising"}"#
        );
    }

    #[test]
    fn a_json_body_is_compact_with_its_keys_in_order() {
        assert_eq!(
            body_of(r#"{"b": 1, "a": 2}"#, "", WebhookFormat::Json),
            concat!(
                r#"{"data":{"a":2,"b":1},"#,
                r#""timestamp":"2026-03-01T09:15:00.250Z","type":"receipt.issued"}"#,
            )
        );
    }

    #[test]
    fn data_that_is_not_json_becomes_null() {
        assert!(body_of("{", "", WebhookFormat::Json).starts_with(r#"{"data":null,"#));
    }

    #[test]
    fn a_slack_body_is_the_line_with_its_markup_escaped() {
        assert_eq!(
            body_of("{}", "R&D <!channel>", WebhookFormat::Slack),
            r#"{"text":"R&amp;D &lt;!channel&gt;"}"#
        );
    }
}
