//! The SQL of subscriptions: which URL is sent which events.

use muster_common::{Result, paging::Page};
use muster_proto::ingest::v1::{DeliveryStatus, Webhook, WebhookFormat};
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
        r#"SELECT id AS "id: WebhookId", url, events, format, (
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

/// Returns every subscription, locked so that none is deleted before its deliveries are inserted.
pub async fn lock_all(tx: &mut PgConnection) -> Result<Vec<Subscription>> {
    let subscriptions = sqlx::query_as!(
        Subscription,
        "SELECT id, events, format FROM ingest.webhooks FOR KEY SHARE"
    )
    .fetch_all(tx)
    .await?;
    Ok(subscriptions)
}
