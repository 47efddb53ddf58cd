//! Subscriptions, and the queue of what is to be sent to them.

use chrono::{DateTime, TimeDelta, Utc};
use muster_common::{Error, Result, paging::Page};
use muster_proto::{
    ingest::v1::{Delivery, DeliveryStatus, Notice, Webhook, WebhookFormat},
    time::timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::history::changes as notices;

pub async fn create(db: &PgPool, id: Uuid, webhook: &Webhook, secret: &[u8]) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO ingest.webhooks (id, url, events, format, secret) VALUES ($1, $2, $3, $4, $5)",
    );
    query
        .bind(id)
        .bind(&webhook.url)
        .bind(&webhook.events)
        .bind(webhook.format)
        .bind(secret)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn list(db: &PgPool, page: &Page<Uuid>) -> Result<(Vec<Webhook>, String)> {
    let query = sqlx::query_as(
        "SELECT id, url, events, format, (SELECT count(*) FROM ingest.deliveries WHERE webhook_id = w.id AND status = $3)
         FROM ingest.webhooks w WHERE id > $1 ORDER BY id LIMIT $2",
    );
    let query = query
        .bind(page.after.unwrap_or_default())
        .bind(page.limit())
        .bind(i32::from(DeliveryStatus::Failed));
    let mut rows: Vec<(Uuid, String, Vec<String>, i32, i64)> = query.fetch_all(db).await?;
    let next = page.finish(&mut rows, |row| row.0);
    let webhook = |(id, url, events, format, failed_deliveries)| Webhook {
        webhook_id: format!("{id}"),
        url,
        events,
        format,
        failed_deliveries,
    };
    Ok((rows.into_iter().map(webhook).collect(), next))
}

/// The id of the subscription that `text` names.
pub async fn find(db: &PgPool, text: &str) -> Result<Uuid> {
    let query = sqlx::query_scalar("SELECT id FROM ingest.webhooks WHERE id = $1")
        .bind(text.parse::<Uuid>().ok());
    query
        .fetch_optional(db)
        .await?
        .ok_or_else(|| Error::not_found("there is no such webhook"))
}

pub async fn delete(db: &PgPool, id: Uuid) -> Result<()> {
    sqlx::query("DELETE FROM ingest.webhooks WHERE id = $1")
        .bind(id)
        .execute(db)
        .await?;
    Ok(())
}

/// Queues each notice for each subscription that takes it, in the transaction of whatever caused it.
pub async fn queue(tx: &mut PgConnection, notices: &[(&Notice, DateTime<Utc>)]) -> Result<()> {
    // The lock keeps a subscription from being deleted before its deliveries are in.
    let subscriptions =
        sqlx::query_as("SELECT id, events, format FROM ingest.webhooks FOR KEY SHARE");
    let subscriptions: Vec<(Uuid, Vec<String>, i32)> = subscriptions.fetch_all(&mut *tx).await?;
    let deliveries = notices.iter().flat_map(|&(notice, at)| {
        let takers = subscriptions
            .iter()
            .filter(|(_, events, _)| events.is_empty() || events.contains(&notice.event));
        takers.map(move |(webhook, _, format)| {
            let body = notices::body(
                notice,
                WebhookFormat::try_from(*format).unwrap_or_default(),
                at,
            );
            ((Uuid::now_v7(), *webhook), (notice.event.as_str(), body))
        })
    });
    let ((ids, webhooks), (events, bodies)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        deliveries.unzip();
    if !ids.is_empty() {
        let sql = "INSERT INTO ingest.deliveries (id, webhook_id, event, body)
                   SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[])";
        sqlx::query(sql)
            .bind(ids)
            .bind(webhooks)
            .bind(events)
            .bind(bodies)
            .execute(tx)
            .await?;
    }
    Ok(())
}

pub async fn deliveries(
    db: &PgPool,
    webhook: Uuid,
    status: i32,
    page: &Page<Uuid>,
) -> Result<(Vec<Delivery>, String)> {
    type Row = (
        Uuid,
        String,
        i32,
        i32,
        Option<DateTime<Utc>>,
        Option<String>,
        DateTime<Utc>,
    );
    let query = sqlx::query_as(
        "SELECT id, event, status, attempts, next_attempt_at, last_error, created_at FROM ingest.deliveries
         WHERE webhook_id = $1 AND $2 IN (0, status) AND id < $3 ORDER BY id DESC LIMIT $4",
    );
    let mut rows: Vec<Row> = query
        .bind(webhook)
        .bind(status)
        .bind(page.after.unwrap_or(Uuid::max()))
        .bind(page.limit())
        .fetch_all(db)
        .await?;
    let next = page.finish(&mut rows, |row| row.0);
    let deliveries = rows.into_iter().map(
        |(id, event, status, attempts, next_attempt_at, last_error, created_at)| Delivery {
            delivery_id: id.to_string(),
            event,
            status,
            attempts,
            next_attempt_at: next_attempt_at.map(timestamp),
            last_error,
            created_at: Some(timestamp(created_at)),
        },
    );
    Ok((deliveries.collect(), next))
}

/// Returns whether there is such a delivery.
pub async fn resend(db: &PgPool, webhook: Uuid, delivery: Option<Uuid>) -> Result<bool> {
    let sql = "UPDATE ingest.deliveries SET status = $3, attempts = 0, next_attempt_at = now() WHERE webhook_id = $1 AND id = $2";
    Ok(sqlx::query(sql)
        .bind(webhook)
        .bind(delivery)
        .bind(i32::from(DeliveryStatus::Pending))
        .execute(db)
        .await?
        .rows_affected()
        > 0)
}

#[derive(sqlx::FromRow)]
pub struct ClaimedDelivery {
    pub id: Uuid,
    pub webhook_id: Uuid,
    pub url: String,
    pub secret: Vec<u8>,
    pub body: String,
    /// Those made before this one.
    pub attempts: i32,
    lease: DateTime<Utc>,
}

/// Leases a few due deliveries of each subscription that is not `busy`, so that a dead one holds up no other.
pub async fn claim_due(db: &PgPool, busy: &[Uuid]) -> Result<Vec<ClaimedDelivery>> {
    let query = sqlx::query_as(
        "UPDATE ingest.deliveries d SET next_attempt_at = now() + interval '60 seconds' FROM ingest.webhooks w
         WHERE w.id = d.webhook_id AND d.id = ANY(ARRAY(
             SELECT due.id FROM ingest.webhooks idle, LATERAL (
                 SELECT id FROM ingest.deliveries WHERE webhook_id = idle.id AND next_attempt_at <= now()
                 ORDER BY next_attempt_at LIMIT 8 FOR NO KEY UPDATE SKIP LOCKED
             ) due WHERE idle.id <> ALL($1)
         ))
         RETURNING d.id, d.webhook_id, w.url, w.secret, d.body, d.attempts, d.next_attempt_at AS lease",
    );
    Ok(query.bind(busy).fetch_all(db).await?)
}

/// Records how an attempt ended, unless the delivery was sent again or taken over meanwhile.
pub async fn finish(
    db: &PgPool,
    attempt: &ClaimedDelivery,
    error: Option<String>,
    retry_in: Option<TimeDelta>,
) -> Result<()> {
    let status = match (&error, retry_in) {
        (None, _) => DeliveryStatus::Delivered,
        (Some(_), Some(_)) => DeliveryStatus::Pending,
        (Some(_), None) => DeliveryStatus::Failed,
    };
    let query = sqlx::query(
        "UPDATE ingest.deliveries SET status = $3, attempts = attempts + 1, last_error = $4, next_attempt_at = now() + $5
         WHERE id = $1 AND next_attempt_at = $2",
    );
    query
        .bind(attempt.id)
        .bind(attempt.lease)
        .bind(i32::from(status))
        .bind(error)
        .bind(retry_in)
        .execute(db)
        .await?;
    Ok(())
}
