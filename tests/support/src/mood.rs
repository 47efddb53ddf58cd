//! Reporting and overriding moods, and waiting for them to be published.

use serde_json::{Value, json};

use crate::{client::Client, time::eventually};

pub const REPORT_MOOD: &str = "POST /mood/checkins";
pub const OVERRIDE_MOOD: &str = "POST /mood/checkins/override";

/// A setting that leaves time to override a mood, yet has it published within seconds.
pub const SHORT_WINDOW: (&str, &str) = ("MUSTER_MOOD_RECONSIDER_SECONDS", "3");

/// The body of a request that overrides the `recorded` mood.
pub fn override_body(recorded: &Value, mood: u8) -> Value {
    json!({"token": recorded["reconsider"]["token"], "mood": mood})
}

/// Today's statistics, once a batch has been published.
pub async fn wait_for_batch(reader: &Client) -> Value {
    eventually("a batch is published", async || {
        let today = reader.get("/mood/stats/today").await;
        (today["count"] != 0).then_some(today)
    })
    .await
}
