//! Batches that Postgres serves.
//!
//! SQL for a batch reads its arrays as `unnest((SELECT $1::uuid[]))`. The subquery hides their length from the planner,
//! which would otherwise plan the statement anew for every batch.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::future::BoxFuture;
use sqlx::{PgConnection, PgPool, Postgres, pool::PoolConnection};
use tokio::time::{Instant, sleep_until};

use crate::{Result, batch::Batcher};

/// How long one connection serves batch after batch. Each return to the pool costs two round trips.
const LEASE_DURATION: Duration = Duration::from_millis(100);

/// As [`Work`](crate::batch::Work), on a connection.
pub type Statements<C, In, Out> =
    for<'a> fn(&'a mut PgConnection, &'a C, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

impl<In: Send + Sync + 'static, Out: Send + 'static> Batcher<In, Out> {
    pub fn on<C: Send + Sync + 'static>(
        pool: &PgPool,
        context: C,
        statements: Statements<C, In, Out>,
    ) -> Self {
        let leases = LeaseCache {
            pool: pool.clone(),
            kept: Arc::default(),
        };
        Batcher::new(
            (leases, context, statements),
            |(leases, context, statements), inputs| {
                Box::pin(async move {
                    let mut lease = leases.take().await?;
                    let outputs = statements(&mut lease.connection, context, inputs).await?;
                    leases.keep(lease);
                    Ok(outputs)
                })
            },
        )
    }
}

struct ConnectionLease {
    connection: PoolConnection<Postgres>,
    ends: Instant,
}

struct LeaseCache {
    pool: PgPool,
    kept: Arc<Mutex<Option<ConnectionLease>>>,
}

impl LeaseCache {
    async fn take(&self) -> Result<ConnectionLease> {
        if let Some(lease) = self
            .kept
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            return Ok(lease);
        }
        let (connection, ends, kept) = (
            self.pool.acquire().await?,
            Instant::now() + LEASE_DURATION,
            self.kept.clone(),
        );
        tokio::spawn(async move {
            sleep_until(ends).await;
            kept.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take_if(|lease| lease.ends <= ends);
        });
        Ok(ConnectionLease { connection, ends })
    }

    /// Never the last connection that the pool could give to another.
    fn keep(&self, lease: ConnectionLease) {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let has_more = self.pool.num_idle() > 0
            || self.pool.size() < self.pool.options().get_max_connections();
        if has_more && Instant::now() < lease.ends {
            *kept = Some(lease);
        }
    }
}

/// One field of each input, to bind as an array.
pub fn column<'a, In, T>(inputs: &'a [In], field: impl Fn(&'a In) -> T) -> Vec<T> {
    inputs.iter().map(field).collect()
}

/// Puts rows that carry their input's `WITH ORDINALITY` number in the inputs' order.
pub fn in_order<T>(inputs: usize, rows: impl IntoIterator<Item = (i64, T)>) -> Vec<Option<T>> {
    let mut outputs = Vec::from_iter((0..inputs).map(|_| None));
    for (number, row) in rows {
        outputs[number as usize - 1] = Some(row);
    }
    outputs
}
