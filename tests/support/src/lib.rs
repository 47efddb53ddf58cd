//! What every test uses: servers, clients and a few shorthands.

mod client;
mod codec;
mod infra;
mod link;
mod process;
mod repo;
mod server;
mod site;
mod tasks;
mod tools;

use std::time::{Duration, Instant};

use chrono::{SecondsFormat, TimeDelta, Utc};
pub use serde_json::{Value, json};

pub use self::{
    client::{Client, Door, Reply},
    infra::{fresh_stores, scratch},
    link::Link,
    process::Process,
    repo::*,
    server::{ADMIN_KEY, Muster, PROCESSES, SERVICE_KEY, spare_address},
    site::Site,
    tasks::*,
    tools::*,
};

/// Polls until `check` gives something.
pub async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// A time in the past, as JSON spells it.
pub fn ago(span: TimeDelta) -> String {
    (Utc::now() - span).to_rfc3339_opts(SecondsFormat::Micros, true)
}

/// Waits out the last minute of the UTC day, for a test whose submissions must fall on one day.
pub async fn clear_of_midnight() {
    eventually("the UTC day has begun", async || {
        (Utc::now().timestamp() % 86_400 < 86_340).then_some(())
    })
    .await;
}

/// One field of each object in a list.
pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
        .iter()
        .map(|entry| entry[field].clone())
        .collect()
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn example_check_in() -> Value {
    json!({
        "north_star": {"value": 15, "evidence": "verified", "source": "prod DB query"},
        "kpis": {"paying_accounts": 1},
        "releases": {"shipped": 1, "verified_live": 1},
        "work": {"build_actions": 3, "distribution_actions": 2},
        "items": [{"item_id": "crm-sync", "used": true, "uses": 4, "successes": 4, "failures": 0,
                   "minutes_saved": 20, "helped": "yes", "scope": "ongoing"}],
        "notes": "The pricing page is live."
    })
}
