//! Moves settled entries into the published totals.

use chrono::{DateTime, Utc};
use muster_common::{Result, storage::db};
use sqlx::PgPool;

use super::batching;
use crate::{
    models,
    store::{
        batches::{self, Batch},
        entries,
    },
};

/// A finished day is shown in detail when it holds this many times the minimum group.
const MIN_GROUPS_FOR_DETAIL: i64 = 10;

/// Publishes in one transaction, so that a reader sees all of a batch or none of it.
pub async fn due_batches(db: &PgPool, min_group: u32, now: DateTime<Utc>) -> Result<()> {
    let mut tx = db::begin(db).await?;
    if !entries::try_lock(&mut tx).await? {
        return Ok(());
    }

    let min_for_detail = MIN_GROUPS_FOR_DETAIL * i64::from(min_group);
    let day = batches::close_days(&mut tx, now.date_naive(), min_for_detail).await?;
    batches::age_out(&mut tx, now).await?;

    // Expired entries go first, so that no agent has two entries among those that are batched.
    let withheld = entries::delete_expired(&mut tx, now).await?;
    if withheld > 0 {
        let batch = Batch::of_withheld(withheld);
        batches::insert(&mut tx, models::OTHER, &batch, day, now).await?;
    }

    let settled = entries::settled_groups(&mut tx, now).await?;
    for planned in batching::plan(settled, min_group, now) {
        let batch = entries::take_settled(&mut tx, &planned.models, now).await?;
        batches::insert(&mut tx, planned.published_as(), &batch, day, now).await?;
    }

    tx.commit().await?;
    Ok(())
}
