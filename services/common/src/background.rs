//! Work that no request is waiting for.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::{Error, Result};

/// Ends a step that a dead link would hold up for ever.
pub async fn bounded<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(Duration::from_secs(30), step)
        .await
        .map_err(|elapsed| Error::unavailable("background work", elapsed))?
}

/// `round` says whether more work is waiting. A failure was logged where it happened, and the work stays due.
pub async fn every<F: Future<Output = Result<bool>>>(pause: Duration, round: impl Fn() -> F) {
    loop {
        match bounded(round()).await {
            Ok(true) => {}
            Ok(false) => sleep(pause).await,
            Err(_) => sleep(Duration::from_secs(3)).await,
        }
    }
}
