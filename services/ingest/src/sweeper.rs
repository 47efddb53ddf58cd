//! Reassesses the agents whose health has expired, which is how silence is noticed, and forgets what is old.

use std::time::Duration;

use muster_common::Result;
use sqlx::PgPool;
use tokio::time::{Instant, sleep};

use crate::{
    assessor::Assessor,
    store::{self, states},
};

const PAUSE: Duration = Duration::from_secs(1);
const HOUSEKEEPING_EVERY: Duration = Duration::from_secs(60);
const BATCH: i64 = 100;

pub async fn run(db: &PgPool, assessor: &Assessor) {
    let mut sweeper = Sweeper { db, assessor, rulebook_version: 0, housekeeping_due: Instant::now() };
    loop {
        // A failure was logged where it happened, and the work stays due.
        match sweeper.round().await {
            Ok(true) => {}
            Ok(false) => sleep(PAUSE).await,
            Err(_) => sleep(3 * PAUSE).await,
        }
    }
}

struct Sweeper<'a> {
    db: &'a PgPool,
    assessor: &'a Assessor,
    /// Every agent that an older rulebook assessed has been made due.
    rulebook_version: i32,
    housekeeping_due: Instant,
}

impl Sweeper<'_> {
    /// Returns whether more work is waiting.
    async fn round(&mut self) -> Result<bool> {
        if self.housekeeping_due <= Instant::now() {
            self.housekeeping().await?;
            self.housekeeping_due = Instant::now() + HOUSEKEEPING_EVERY;
        }
        let agents = states::claim_due(self.db, BATCH).await?;
        let more = agents.len() as i64 == BATCH;
        self.assessor.refresh_all(agents).await?;
        Ok(more)
    }

    async fn housekeeping(&mut self) -> Result<()> {
        while store::expire(self.db).await? {}
        let version = self.assessor.rulebook_version().await?;
        if version > self.rulebook_version {
            while states::expire_older_than(self.db, version).await? > 0 {}
            self.rulebook_version = version;
        }
        Ok(())
    }
}
