//! Batches that Postgres serves.
//!
//! SQL for a batch reads its arrays as `unnest((SELECT $1::uuid[]))`. The subquery hides their
//! length from the planner, which would otherwise plan the statement anew for every batch.

use futures_util::future::BoxFuture;
use sqlx::{PgConnection, PgPool};

use super::leases::Leases;
use crate::{batch::Batcher, error::Result};

/// Serves one batch on a connection, on the terms of [`Work`](crate::batch::Work).
pub type Statements<C, In, Out> =
    for<'a> fn(&'a mut PgConnection, &'a C, &'a [In]) -> BoxFuture<'a, Result<Vec<Out>>>;

impl<In: Send + Sync + 'static, Out: Send + 'static> Batcher<In, Out> {
    /// A batcher that runs `statements` on a connection from `pool`.
    pub fn on<C: Send + Sync + 'static>(
        pool: &PgPool,
        context: C,
        statements: Statements<C, In, Out>,
    ) -> Self {
        let work = SqlWork {
            leases: Leases::new(pool),
            context,
            statements,
        };
        Batcher::new(work, |work, inputs| Box::pin(work.run(inputs)))
    }
}

struct SqlWork<C, In, Out> {
    leases: Leases,
    context: C,
    statements: Statements<C, In, Out>,
}

impl<C, In, Out> SqlWork<C, In, Out> {
    async fn run(&self, inputs: &[In]) -> Result<Vec<Out>> {
        let mut lease = self.leases.take().await?;
        let outputs = (self.statements)(&mut lease.connection, &self.context, inputs).await?;
        self.leases.keep(lease);
        Ok(outputs)
    }
}

/// One field of each input, to bind as an array.
pub fn column<'a, In, T>(inputs: &'a [In], field: impl Fn(&'a In) -> T) -> Vec<T> {
    inputs.iter().map(field).collect()
}

/// Gives each input its row, if it has one. A row carries its input's `WITH ORDINALITY` number.
pub fn in_order<T>(input_count: usize, rows: impl IntoIterator<Item = (i64, T)>) -> Vec<Option<T>> {
    let mut outputs: Vec<_> = (0..input_count).map(|_| None).collect();
    for (ordinality, row) in rows {
        outputs[ordinality as usize - 1] = Some(row);
    }
    outputs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_go_to_the_places_of_their_inputs() {
        let outputs = in_order(3, [(3, "third"), (1, "first")]);
        assert_eq!(outputs, [Some("first"), None, Some("third")]);
    }
}
