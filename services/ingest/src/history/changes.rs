//! What webhooks are told, and how it is written.

use chrono::{DateTime, Utc};
use muster_common::{Result, storage::batch::column};
use muster_proto::{
    ingest::v1::{Notice, WebhookFormat},
    rules::v1::{Assessment, Health, Verdict, VerdictChange},
};
use prost::Message;
use serde_json::{Value, json};
use sqlx::PgConnection;

use crate::{history::store, history::store::states::AgentState};

pub const EVENTS: [&str; 4] = [
    "receipt.issued",
    "decision.needed",
    "health.changed",
    "verdict.changed",
];

/// An assessment's verdicts, in the form that is stored to compare the next one's with.
pub fn verdicts(assessment: &Assessment) -> Vec<u8> {
    let bare = |item: &muster_proto::rules::v1::ItemVerdict| VerdictChange {
        item_id: item.item_id.clone(),
        from: 0,
        to: item.verdict,
    };
    Assessment {
        verdict_changes: assessment.verdicts.iter().map(bare).collect(),
        ..Assessment::default()
    }
    .encode_to_vec()
}

/// One thing that differs from what was last stored. It lacks only the agent's name.
pub struct Change {
    event: &'static str,
    data: Value,
    words: String,
    /// The item and its new verdict, if that is what changed.
    pub verdict: Option<(String, i32)>,
}

/// Unlike `verdict_changes`, which a resend repeats, this tells each change once.
pub fn changes(before: &AgentState, after: &Assessment) -> Vec<Change> {
    let word = |name: &str, prefix: &str| name.trim_start_matches(prefix).to_lowercase();
    let health = (before.subscribed && before.health != after.health).then(|| {
        let [from, to] = [before.health, after.health].map(|it| {
            word(
                Health::try_from(it).unwrap_or_default().as_str_name(),
                "HEALTH_",
            )
        });
        let words = format!("went from {from} to {to}. {}", after.health_reason);
        Change {
            event: "health.changed",
            data: json!({"from": from, "to": to, "reason": after.health_reason}),
            words,
            verdict: None,
        }
    });
    let earlier = Assessment::decode(&before.verdicts[..])
        .unwrap_or_default()
        .verdict_changes;
    let verdicts = after.verdicts.iter().filter_map(|item| {
        let was = earlier
            .iter()
            .find(|earlier| earlier.item_id == item.item_id)
            .map(VerdictChange::to);
        if was == Some(item.verdict()) {
            return None;
        }
        let name = |verdict: Verdict| word(verdict.as_str_name(), "VERDICT_");
        let mut data =
            json!({"item_id": item.item_id, "to": name(item.verdict()), "reason": item.reason});
        was.into_iter()
            .for_each(|was| data["from"] = name(was).into());
        let words = format!(
            "has {:?} as {}. {}",
            item.item_id,
            name(item.verdict()),
            item.reason
        );
        Some(Change {
            event: "verdict.changed",
            data,
            words,
            verdict: Some((item.item_id.clone(), item.verdict)),
        })
    });
    health.into_iter().chain(verdicts).collect()
}

/// Notes new verdicts for recommendations to count, and queues the changes for webhooks.
pub async fn record(tx: &mut PgConnection, before: &AgentState, changes: &[Change]) -> Result<()> {
    let agent = before.agent_id;
    store::items::set_verdicts(
        &mut *tx,
        agent,
        changes
            .iter()
            .filter_map(|change| change.verdict.clone())
            .unzip(),
    )
    .await?;
    if changes.is_empty() || !before.subscribed {
        return Ok(());
    }
    let name = crate::agents::store::name(&mut *tx, agent).await?;
    let notices = changes.iter().map(|change| {
        let mut data = change.data.clone();
        (data["agent_id"], data["name"]) = (agent.to_string().into(), name.as_str().into());
        Notice {
            event: change.event.into(),
            data: data.to_string(),
            line: format!("Agent {name:?} {}", change.words),
        }
    });
    let (notices, now) = (Vec::from_iter(notices), muster_common::now());
    crate::webhooks::store::queue(tx, &column(&notices, |notice| (notice, now))).await
}

pub fn body(notice: &Notice, format: WebhookFormat, at: DateTime<Utc>) -> String {
    let body = match format {
        // Slack reads these three as markup, with which a name could mention everyone or pose as a link.
        WebhookFormat::Slack => {
            json!({"text": notice.line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")})
        }
        _ => {
            json!({"type": notice.event, "timestamp": at, "data": serde_json::from_str::<Value>(&notice.data).unwrap_or_default()})
        }
    };
    body.to_string()
}
