//! Turns events into deliveries, which the dispatcher then sends.

use chrono::{DateTime, Utc};
use muster_common::Result;
use muster_proto::ingest::v1::Notice;
use sqlx::PgConnection;

use super::{
    payload,
    store::{
        deliveries::{self, NewDelivery},
        subscriptions,
    },
};
use crate::ids::DeliveryId;

/// An event, with the time at which it happened.
pub struct TimedNotice<'a> {
    pub notice: &'a Notice,
    pub at: DateTime<Utc>,
}

/// Queues each notice for each webhook that subscribes to it.
///
/// `tx` is the transaction of whatever caused the notices, so they are sent only if that commits.
pub async fn enqueue(tx: &mut PgConnection, notices: &[TimedNotice<'_>]) -> Result<()> {
    let subscriptions = subscriptions::lock_all(tx).await?;

    let mut new_deliveries = Vec::new();
    for &TimedNotice { notice, at } in notices {
        for subscription in &subscriptions {
            if subscription.includes(&notice.event) {
                new_deliveries.push(NewDelivery {
                    id: DeliveryId::generate(),
                    webhook_id: subscription.id,
                    event: &notice.event,
                    body: payload::body(notice, subscription.format(), at)?,
                });
            }
        }
    }

    if !new_deliveries.is_empty() {
        deliveries::insert(tx, &new_deliveries).await?;
    }
    Ok(())
}
