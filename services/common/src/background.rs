//! Work that no request is waiting for.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};

const STEP_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3);

/// Puts a time limit on a step, which a dead connection could otherwise hold up for ever.
pub async fn bounded<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(STEP_TIMEOUT, step)
        .await
        .map_err(|elapsed| Error::unavailable("background work", elapsed))?
}

/// Runs `round` for ever. It returns whether more work is waiting; if not, `pause` comes first.
pub async fn every<F>(pause: Duration, round: impl Fn() -> F)
where
    F: Future<Output = Result<bool>>,
{
    loop {
        // A failure was logged where it happened, and its work stays due.
        let Ok(more_is_waiting) = bounded(round()).await else {
            sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        if !more_is_waiting {
            sleep(pause).await;
        }
    }
}
