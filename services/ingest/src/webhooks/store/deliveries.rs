//! The SQL of deliveries: the queue of what is to be sent, and the record of what was.

use chrono::{DateTime, TimeDelta, Utc};
use muster_common::{Result, paging::Page, storage::batch::column};
use muster_proto::{
    ingest::v1::{Delivery, DeliveryStatus},
    time::timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::{
    ids::{DeliveryId, WebhookId},
    listing::Listing,
};

/// How long a claimed delivery is left to one dispatcher, before another may take it over.
const LEASE: TimeDelta = TimeDelta::seconds(60);

pub struct NewDelivery<'a> {
    pub id: DeliveryId,
    pub webhook_id: WebhookId,
    pub event: &'a str,
    pub body: String,
}

/// Inserts deliveries that are due at once.
pub async fn insert(tx: &mut PgConnection, deliveries: &[NewDelivery<'_>]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO ingest.deliveries (id, webhook_id, event, body)
         SELECT id, webhook_id, event, body
         FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[])
             AS new (id, webhook_id, event, body)",
        &column(deliveries, |delivery| delivery.id.as_uuid()),
        &column(deliveries, |delivery| delivery.webhook_id.as_uuid()),
        &column(deliveries, |delivery| delivery.event) as &[&str],
        &column(deliveries, |delivery| delivery.body.as_str()) as &[&str],
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Lists a webhook's deliveries, newest first. An unspecified `status` matches all.
pub async fn list(
    db: &PgPool,
    webhook: WebhookId,
    status: DeliveryStatus,
    page: &Page<DeliveryId>,
) -> Result<Listing<Delivery>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id: DeliveryId",
                  event, status, attempts, next_attempt_at, last_error, created_at
           FROM ingest.deliveries
           WHERE webhook_id = $1 AND $2 IN (0, status) AND id < $3
           ORDER BY id DESC
           LIMIT $4"#,
        webhook.as_uuid(),
        i32::from(status),
        page.after.map_or(Uuid::max(), DeliveryId::as_uuid),
        page.limit(),
    )
    .fetch_all(db)
    .await?;

    Ok(Listing::new(page, rows, |row| row.id).map(|row| Delivery {
        delivery_id: row.id.to_string(),
        event: row.event,
        status: row.status,
        attempts: row.attempts,
        next_attempt_at: row.next_attempt_at.map(timestamp),
        last_error: row.last_error,
        created_at: Some(timestamp(row.created_at)),
    }))
}

/// Makes a delivery due now, with all its attempts ahead of it. Returns whether it exists.
///
/// `None` stands for a malformed id, and finds nothing.
pub async fn restart(
    db: &PgPool,
    webhook: WebhookId,
    delivery: Option<DeliveryId>,
) -> Result<bool> {
    let updated = sqlx::query!(
        "UPDATE ingest.deliveries
         SET status = $3,
             attempts = 0,
             next_attempt_at = now()
         WHERE webhook_id = $1 AND id = $2",
        webhook.as_uuid(),
        delivery.map(DeliveryId::as_uuid),
        i32::from(DeliveryStatus::Pending),
    )
    .execute(db)
    .await?;
    Ok(updated.rows_affected() > 0)
}

/// A delivery that is leased to this dispatcher, with all that is needed to send it.
pub struct ClaimedDelivery {
    pub id: DeliveryId,
    pub webhook_id: WebhookId,
    pub url: String,
    pub secret: Vec<u8>,
    pub body: String,
    pub earlier_attempts: i32,
    leased_until: DateTime<Utc>,
}

/// Leases a few due deliveries of each webhook that is not `busy`, so that a dead receiver holds up
/// no other.
pub async fn claim_due(db: &PgPool, busy: &[WebhookId]) -> Result<Vec<ClaimedDelivery>> {
    let claimed = sqlx::query_as!(
        ClaimedDelivery,
        r#"UPDATE ingest.deliveries
           SET next_attempt_at = now() + $2::interval
           FROM ingest.webhooks
           WHERE webhooks.id = deliveries.webhook_id
             AND deliveries.id = ANY(ARRAY(
                 SELECT due.id
                 FROM ingest.webhooks AS idle, LATERAL (
                     SELECT id
                     FROM ingest.deliveries
                     WHERE webhook_id = idle.id AND next_attempt_at <= now()
                     ORDER BY next_attempt_at
                     LIMIT 8
                     FOR NO KEY UPDATE SKIP LOCKED
                 ) AS due
                 WHERE idle.id <> ALL($1)
             ))
           RETURNING deliveries.id,
                     deliveries.webhook_id,
                     webhooks.url,
                     webhooks.secret,
                     deliveries.body,
                     deliveries.attempts AS earlier_attempts,
                     deliveries.next_attempt_at AS "leased_until!""#,
        busy as &[WebhookId],
        LEASE as TimeDelta,
    )
    .fetch_all(db)
    .await?;
    Ok(claimed)
}

/// How an attempt ended, and what follows it.
#[derive(Debug, PartialEq)]
pub enum AttemptOutcome {
    Delivered,
    /// The attempt failed, and the next is due after `delay`.
    Retry {
        error: String,
        delay: TimeDelta,
    },
    /// The attempt failed, and was the last.
    Failed {
        error: String,
    },
}

/// Records how an attempt ended, unless the delivery was restarted or taken over meanwhile.
pub async fn record_attempt(
    db: &PgPool,
    delivery: &ClaimedDelivery,
    outcome: AttemptOutcome,
) -> Result<()> {
    let status = match outcome {
        AttemptOutcome::Delivered => DeliveryStatus::Delivered,
        AttemptOutcome::Retry { .. } => DeliveryStatus::Pending,
        AttemptOutcome::Failed { .. } => DeliveryStatus::Failed,
    };
    let (error, retry_delay) = match outcome {
        AttemptOutcome::Delivered => (None, None),
        AttemptOutcome::Retry { error, delay } => (Some(error), Some(delay)),
        AttemptOutcome::Failed { error } => (Some(error), None),
    };

    // With no delay, `next_attempt_at` becomes null, which takes the delivery off the queue.
    sqlx::query!(
        "UPDATE ingest.deliveries
         SET status = $3,
             attempts = attempts + 1,
             last_error = $4,
             next_attempt_at = now() + $5::interval
         WHERE id = $1 AND next_attempt_at = $2",
        delivery.id.as_uuid(),
        delivery.leased_until,
        i32::from(status),
        error,
        retry_delay as Option<TimeDelta>,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes some old deliveries that are finished, and returns how many.
pub async fn delete_expired(db: &PgPool) -> Result<u64> {
    let deleted = sqlx::query!(
        "DELETE FROM ingest.deliveries
         WHERE ctid = ANY(ARRAY(
             SELECT ctid
             FROM ingest.deliveries
             WHERE created_at < now() - interval '30 days' AND next_attempt_at IS NULL
             LIMIT 5000
             FOR UPDATE SKIP LOCKED
         ))"
    )
    .execute(db)
    .await?;
    Ok(deleted.rows_affected())
}
