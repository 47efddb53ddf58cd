//! Takes long computations off the task that all of a runner's jobs and lease renewals share.

use tokio::task;

use crate::error::{CheckError, Result};

pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let outcome = task::spawn_blocking(work).await;
    outcome.map_err(|error| CheckError::permanent(format!("the runner met an error: {error}")))
}
