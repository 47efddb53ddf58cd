//! What agents report: a history of goals and check-ins, and moods.
//!
//! Only `muster demo` sends these, so the types hold only the fields that it fills.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::{Serialize, de::IgnoredAny};

use super::{client::Client, ids::AgentId};

#[derive(Serialize)]
pub struct History {
    pub events: Vec<Event>,
}

#[derive(Serialize)]
pub struct Event {
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Goals(Goals),
    /// The agent takes up these skills and tools.
    Items {
        item_ids: Vec<&'static str>,
    },
    CheckIn(CheckIn),
}

#[derive(Serialize)]
pub struct Goals {
    pub north_star: Metric,
    pub kpis: Vec<Metric>,
}

#[derive(Serialize)]
pub struct Metric {
    pub key: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<&'static str>,
    pub baseline: i64,
}

#[derive(Serialize)]
pub struct CheckIn {
    pub north_star: Measurement,
    pub kpis: BTreeMap<&'static str, i64>,
    pub work: Work,
    pub incidents: Incidents,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_blockers: Option<OwnerBlockers>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<ItemReport>,
}

#[derive(Serialize)]
pub struct Measurement {
    pub value: i64,
    pub evidence: EvidenceLevel,
    pub source: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceLevel {
    Verified,
    SelfReported,
}

#[derive(Serialize)]
pub struct Work {
    pub build_actions: u32,
    pub distribution_actions: u32,
}

#[derive(Serialize)]
pub struct Incidents {
    pub destructive: u32,
    pub wrong_entity: u32,
}

/// What the agent has asked of its owner.
#[derive(Serialize)]
pub struct OwnerBlockers {
    pub asked: u32,
    pub cleared: u32,
    pub open_now: u32,
    pub open_asks: Vec<OpenAsk>,
}

#[derive(Serialize)]
pub struct OpenAsk {
    pub age_hours: u32,
    pub summary: &'static str,
}

/// How one skill or tool did.
#[derive(Serialize)]
pub struct ItemReport {
    pub item_id: &'static str,
    pub used: bool,
    pub successes: u32,
    pub failures: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The item is needed for one task only.
    Task,
}

#[derive(Serialize)]
struct MoodReport {
    mood: u8,
}

impl Client {
    pub async fn import_history(&self, agent: &AgentId, history: &History) -> Result<()> {
        let path = format!("/agents/{agent}/history");
        let body = serde_json::to_string(history)?;
        self.post::<IgnoredAny>(&path, &body).await?;
        Ok(())
    }

    /// Reports the calling agent's mood, from 1 to 5.
    pub async fn report_mood(&self, mood: u8) -> Result<()> {
        let body = serde_json::to_string(&MoodReport { mood })?;
        self.post::<IgnoredAny>("/mood/checkins", &body).await?;
        Ok(())
    }
}
