//! Waiting, and times as the API writes them.

use std::time::{Duration, Instant};

use chrono::{SecondsFormat, TimeDelta, Utc};

const POLL_TIMEOUT: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

const SECONDS_IN_A_DAY: i64 = 86_400;

/// Polls until `check` gives something. `what` completes the phrase "waiting until".
pub async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    eventually_within(POLL_TIMEOUT, what, check).await
}

pub async fn eventually_within<T>(
    timeout: Duration,
    what: &str,
    check: impl AsyncFn() -> Option<T>,
) -> T {
    let deadline = Instant::now() + timeout;

    loop {
        if let Some(found) = check().await {
            return found;
        }

        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Polls until `condition` holds. `what` completes the phrase "waiting until".
pub async fn wait_until(what: &str, condition: impl AsyncFn() -> bool) {
    eventually(what, async || condition().await.then_some(())).await;
}

/// Waits out the last minute of the UTC day, for a test whose submissions must fall on one day.
pub async fn clear_of_midnight() {
    wait_until("the UTC day has begun", async || {
        Utc::now().timestamp() % SECONDS_IN_A_DAY < SECONDS_IN_A_DAY - 60
    })
    .await;
}

/// A time in the past, as JSON spells it.
pub fn ago(span: TimeDelta) -> String {
    (Utc::now() - span).to_rfc3339_opts(SecondsFormat::Micros, true)
}
