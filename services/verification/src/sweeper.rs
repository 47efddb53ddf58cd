//! What happens with nobody asking: deadlines pass, news is sent again, and old things are forgotten.

use std::time::Duration;

use futures_util::future::join_all;
use muster_common::{Result, background::every, storage::queues::watch_queue};

use crate::{Service, store};

const BATCH: i64 = 100;

pub async fn run(service: &Service) {
    // Apart, so that an outage of ingest delays no deadline.
    tokio::join!(
        every(Duration::from_secs(1), || deadlines(service)),
        every(Duration::from_secs(1), || news(service)),
        every(Duration::from_secs(60), || store::expire(
            &service.db,
            service.evidence_days
        )),
        watch_queue(&service.db, "jobs", "verification.jobs", "available_at"),
        watch_queue(&service.db, "news", "verification.news", "retry_at"),
    );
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
    join_all(tasks.iter().map(|task| service.teller.call(*task)))
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    Ok(!tasks.is_empty())
}
