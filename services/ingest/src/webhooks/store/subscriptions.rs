//! The SQL of subscriptions: which URL is sent which events.

use chrono::TimeDelta;
use muster_common::{Result, paging::Page};
use muster_proto::{
    ingest::v1::{DeliveryStatus, Webhook, WebhookFormat},
    time::timestamp,
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::{ids::WebhookId, listing::Listing};

pub async fn insert(db: &PgPool, id: WebhookId, webhook: &Webhook, secret: &[u8]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO ingest.webhooks (id, url, events, format, secret)
         VALUES ($1, $2, $3, $4, $5)",
        id.as_uuid(),
        webhook.url,
        &webhook.events,
        webhook.format,
        secret,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lists webhooks, oldest first.
pub async fn list(db: &PgPool, page: &Page<WebhookId>) -> Result<Listing<Webhook>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id: WebhookId", url, events, format, disabled_at,
                  CASE WHEN paused_until > now() THEN paused_until END AS paused_until,
                  (
                      SELECT count(*)
                      FROM ingest.deliveries
                      WHERE webhook_id = webhooks.id AND status = $3
                  ) AS "failed_deliveries!"
           FROM ingest.webhooks
           WHERE id > $1
           ORDER BY id
           LIMIT $2"#,
        page.after.map_or(Uuid::nil(), WebhookId::as_uuid),
        page.limit(),
        i32::from(DeliveryStatus::Failed),
    )
    .fetch_all(db)
    .await?;

    Ok(Listing::new(page, rows, |row| row.id).map(|row| Webhook {
        webhook_id: row.id.to_string(),
        url: row.url,
        events: row.events,
        format: row.format,
        failed_deliveries: row.failed_deliveries,
        paused_until: row.paused_until.map(timestamp),
        disabled_at: row.disabled_at.map(timestamp),
    }))
}

/// Returns `id` if there is such a webhook. `None` stands for a malformed id, and finds nothing.
pub async fn find(db: &PgPool, id: Option<WebhookId>) -> Result<Option<WebhookId>> {
    let found = sqlx::query_scalar!(
        r#"SELECT id AS "id: WebhookId" FROM ingest.webhooks WHERE id = $1"#,
        id.map(WebhookId::as_uuid),
    )
    .fetch_optional(db)
    .await?;
    Ok(found)
}

/// Deletes a webhook with its deliveries.
pub async fn delete(db: &PgPool, id: WebhookId) -> Result<()> {
    sqlx::query!("DELETE FROM ingest.webhooks WHERE id = $1", id.as_uuid())
        .execute(db)
        .await?;
    Ok(())
}

/// Has nothing sent to a webhook for the length of `pause`. A longer pause stands.
pub async fn pause(db: &PgPool, id: WebhookId, pause: TimeDelta) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.webhooks
         SET paused_until = greatest(paused_until, now() + $2::interval)
         WHERE id = $1",
        id.as_uuid(),
        pause as TimeDelta,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Has nothing queued for a webhook or sent to it, until it is resumed.
pub async fn disable(db: &PgPool, id: WebhookId) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.webhooks SET disabled_at = now() WHERE id = $1 AND disabled_at IS NULL",
        id.as_uuid(),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Enables a webhook, and ends its pause. Slack's pacing is a pause too, so a second of it stays.
pub async fn resume(tx: &mut PgConnection, id: WebhookId) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.webhooks
         SET disabled_at = NULL,
             paused_until = CASE
                 WHEN paused_until > now() + interval '1 second' THEN now() + interval '1 second'
                 ELSE paused_until
             END
         WHERE id = $1",
        id.as_uuid(),
    )
    .execute(tx)
    .await?;
    Ok(())
}

/// Which events a webhook is sent, and in what format.
pub struct Subscription {
    pub id: WebhookId,
    /// Empty for all.
    events: Vec<String>,
    format: i32,
}

impl Subscription {
    pub fn includes(&self, event: &str) -> bool {
        self.events.is_empty() || self.events.iter().any(|included| included == event)
    }

    pub fn format(&self) -> WebhookFormat {
        WebhookFormat::try_from(self.format).unwrap_or_default()
    }
}

/// Returns every subscription that is not disabled, locked so that none is deleted before its
/// deliveries are inserted.
pub async fn lock_all(tx: &mut PgConnection) -> Result<Vec<Subscription>> {
    let subscriptions = sqlx::query_as!(
        Subscription,
        "SELECT id, events, format FROM ingest.webhooks WHERE disabled_at IS NULL FOR KEY SHARE"
    )
    .fetch_all(tx)
    .await?;
    Ok(subscriptions)
}
