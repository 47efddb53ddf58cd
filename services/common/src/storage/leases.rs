//! Keeps one connection out of the pool for work that comes again and again.
//!
//! The pool hands out its connections in turn, and each return to it costs two round trips. Each
//! connection also plans a statement anew, so steady work is cheapest on one.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use sqlx::{PgPool, Postgres, pool::PoolConnection};
use tokio::time::{Instant, sleep};

use crate::error::Result;

/// Even a busy connection goes back after this long, so that the pool can retire it when it is old.
const MAX_DURATION: Duration = Duration::from_secs(10);

/// A connection goes back once it has had no work for between one and two of these.
const IDLE_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Dropping a lease returns its connection to the pool.
pub struct Lease {
    pub connection: PoolConnection<Postgres>,
    ends: Instant,
}

struct Kept {
    lease: Lease,
    since: Instant,
}

#[derive(Clone)]
pub struct Leases {
    pool: PgPool,
    kept: Arc<Mutex<Option<Kept>>>,
}

impl Leases {
    pub fn new(pool: &PgPool) -> Self {
        Leases {
            pool: pool.clone(),
            kept: Arc::default(),
        }
    }

    /// Returns the lease that was kept, or else a new one.
    pub async fn take(&self) -> Result<Lease> {
        if let Some(kept) = self.kept().take() {
            return Ok(kept.lease);
        }

        let connection = self.pool.acquire().await?;
        let ends = Instant::now() + MAX_DURATION;
        tokio::spawn(self.clone().release_when_idle(ends));
        Ok(Lease { connection, ends })
    }

    /// Keeps a lease for the next work, unless it has ended or holds the pool's last connection.
    ///
    /// The connection must be in no transaction.
    pub fn keep(&self, lease: Lease) {
        let mut kept = self.kept();
        let can_grow = self.pool.size() < self.pool.options().get_max_connections();
        let pool_has_more = self.pool.num_idle() > 0 || can_grow;
        let now = Instant::now();

        if pool_has_more && now < lease.ends && !self.pool.is_closed() {
            *kept = Some(Kept { lease, since: now });
        }
    }

    /// Watches the lease that `ends` then.
    async fn release_when_idle(self, ends: Instant) {
        while Instant::now() < ends {
            sleep(IDLE_CHECK_INTERVAL).await;

            let is_idle = |kept: &mut Kept| {
                kept.lease.ends == ends && kept.since.elapsed() >= IDLE_CHECK_INTERVAL
            };
            if self.kept().take_if(is_idle).is_some() {
                return;
            }
        }
        self.kept().take_if(|kept| kept.lease.ends == ends);
    }

    fn kept(&self) -> MutexGuard<'_, Option<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
