//! What happens with nobody asking: deadlines pass, news is sent again, and old things are forgotten.

use std::time::Duration;

use muster_common::Result;
use tokio::time::sleep;

use crate::{Service, store};

const BATCH: i64 = 100;

pub async fn run(service: &Service) {
    // Apart, so that an outage of ingest delays no deadline.
    tokio::join!(
        every(Duration::from_secs(1), || deadlines(service)),
        every(Duration::from_secs(1), || news(service)),
        every(Duration::from_secs(60), || store::expire(&service.db, service.evidence_days)),
    );
}

/// `round` says whether more work is waiting. A failure was logged where it happened, and the work stays due.
async fn every<F: Future<Output = Result<bool>>>(pause: Duration, round: impl Fn() -> F) {
    loop {
        if !round().await.unwrap_or(false) {
            sleep(pause).await;
        }
    }
}

async fn deadlines(service: &Service) -> Result<bool> {
    let mut closed = 0;
    for task in store::tasks::overdue(&service.db, BATCH).await? {
        closed += i64::from(service.case(task).await.is_ok());
    }
    Ok(closed == BATCH)
}

async fn news(service: &Service) -> Result<bool> {
    let tasks = store::news::claim_due(&service.db, BATCH).await?;
    for task in &tasks {
        service.tell(*task).await?;
    }
    Ok(!tasks.is_empty())
}
