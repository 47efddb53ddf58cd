//! The SQL of attempts: which deliveries are sent next, and what follows from each answer.

use chrono::{DateTime, TimeDelta, Utc};
use muster_common::Result;
use muster_proto::ingest::v1::{DeliveryStatus, WebhookFormat};
use sqlx::PgPool;

use super::subscriptions;
use crate::{
    ids::{DeliveryId, WebhookId},
    webhooks::outcome::AttemptOutcome,
};

/// How long a claimed delivery is left to one dispatcher, before another may take it over.
const LEASE: TimeDelta = TimeDelta::seconds(60);

/// How many deliveries a webhook is sent at once.
const ROUND_SIZE: i64 = 8;

/// For this long after a pause, a webhook is sent one delivery at a time.
const SLOW_START: TimeDelta = TimeDelta::minutes(10);

/// Slack takes one message a second.
const SLACK_INTERVAL: TimeDelta = TimeDelta::seconds(1);

/// How long a delivery waits for a paused webhook before it has failed.
const MAX_WAIT: TimeDelta = TimeDelta::days(3);

/// A delivery that is leased to this dispatcher, with all that is needed to send it.
pub struct ClaimedDelivery {
    pub id: DeliveryId,
    pub webhook_id: WebhookId,
    pub url: String,
    pub secret: Vec<u8>,
    pub body: String,
    pub earlier_attempts: i32,
    due_at: DateTime<Utc>,
    leased_until: DateTime<Utc>,
}

/// Leases a round of due deliveries for each webhook that is not `busy`, paused or disabled, so
/// that a dead receiver holds up no other. `decision.needed` goes first, and then the longest due.
///
/// A claim pauses a Slack webhook, which paces it across all replicas.
pub async fn claim_due(db: &PgPool, busy: &[WebhookId]) -> Result<Vec<ClaimedDelivery>> {
    let claimed = sqlx::query_as!(
        ClaimedDelivery,
        r#"WITH ready AS (
               SELECT id, url, secret,
                      format = $5 AS is_slack,
                      CASE
                          WHEN format = $5 OR paused_until > now() - $4::interval THEN 1
                          ELSE $3::bigint
                      END AS round_size
               FROM ingest.webhooks
               WHERE id <> ALL($1)
                 AND disabled_at IS NULL
                 AND (paused_until IS NULL OR paused_until <= now())
                 AND now() >= (
                     SELECT min(next_attempt_at)
                     FROM ingest.deliveries
                     WHERE webhook_id = webhooks.id
                 )
               FOR NO KEY UPDATE SKIP LOCKED
           ), due AS (
               SELECT round.id, round.due_at, ready.url, ready.secret
               FROM ready, LATERAL (
                   WITH urgent AS (
                       SELECT id, next_attempt_at AS due_at, 1 AS rank
                       FROM ingest.deliveries
                       WHERE webhook_id = ready.id
                         AND next_attempt_at <= now()
                         AND event = 'decision.needed'
                       ORDER BY next_attempt_at
                       LIMIT $3
                       FOR NO KEY UPDATE SKIP LOCKED
                   ), others AS (
                       SELECT id, next_attempt_at AS due_at, 2 AS rank
                       FROM ingest.deliveries
                       WHERE webhook_id = ready.id
                         AND next_attempt_at <= now()
                         AND event <> 'decision.needed'
                       ORDER BY next_attempt_at
                       LIMIT $3
                       FOR NO KEY UPDATE SKIP LOCKED
                   )
                   TABLE urgent UNION ALL TABLE others
                   ORDER BY rank, due_at, id
                   LIMIT ready.round_size
               ) AS round
           ), paced AS (
               UPDATE ingest.webhooks
               SET paused_until = now() + $6::interval
               WHERE id IN (SELECT id FROM ready WHERE is_slack)
           )
           UPDATE ingest.deliveries
           SET next_attempt_at = now() + $2::interval
           FROM due
           WHERE deliveries.id = due.id
             AND deliveries.id = ANY(ARRAY(SELECT id FROM due))
           RETURNING deliveries.id,
                     deliveries.webhook_id,
                     due.url AS "url!",
                     due.secret AS "secret!",
                     deliveries.body,
                     deliveries.attempts AS earlier_attempts,
                     due.due_at AS "due_at!",
                     deliveries.next_attempt_at AS "leased_until!""#,
        busy as &[WebhookId],
        LEASE as TimeDelta,
        ROUND_SIZE,
        SLOW_START as TimeDelta,
        i32::from(WebhookFormat::Slack),
        SLACK_INTERVAL as TimeDelta,
    )
    .fetch_all(db)
    .await?;
    Ok(claimed)
}

/// Records how an attempt ended, for the delivery and for its webhook.
pub async fn record(
    db: &PgPool,
    delivery: &ClaimedDelivery,
    outcome: AttemptOutcome,
) -> Result<()> {
    match outcome {
        AttemptOutcome::Delivered => {
            count_attempt(db, delivery, DeliveryStatus::Delivered, None, None).await
        }
        AttemptOutcome::Retry { error, delay } => {
            let status = DeliveryStatus::Pending;
            count_attempt(db, delivery, status, Some(error), Some(delay)).await
        }
        AttemptOutcome::Failed { error } => {
            count_attempt(db, delivery, DeliveryStatus::Failed, Some(error), None).await
        }
        AttemptOutcome::Throttled { error, pause } => {
            subscriptions::pause(db, delivery.webhook_id, pause).await?;
            put_back(db, delivery, &error).await
        }
        AttemptOutcome::Gone { error } => {
            subscriptions::disable(db, delivery.webhook_id).await?;
            count_attempt(db, delivery, DeliveryStatus::Failed, Some(error), None).await?;
            fail_undeliverable(db).await?;
            Ok(())
        }
    }
}

/// Does nothing if the delivery was restarted or taken over meanwhile.
async fn count_attempt(
    db: &PgPool,
    delivery: &ClaimedDelivery,
    status: DeliveryStatus,
    error: Option<String>,
    retry_delay: Option<TimeDelta>,
) -> Result<()> {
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

/// Gives a delivery its place in the queue again, unless it was restarted or taken over meanwhile.
async fn put_back(db: &PgPool, delivery: &ClaimedDelivery, error: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE ingest.deliveries
         SET next_attempt_at = $3,
             last_error = $4
         WHERE id = $1 AND next_attempt_at = $2",
        delivery.id.as_uuid(),
        delivery.leased_until,
        delivery.due_at,
        error,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Fails some of the due deliveries that wait for a disabled webhook, or have waited too long for a
/// paused one. Returns how many.
pub async fn fail_undeliverable(db: &PgPool) -> Result<u64> {
    let failed = sqlx::query!(
        "UPDATE ingest.deliveries
         SET status = $1,
             next_attempt_at = NULL,
             last_error = CASE
                 WHEN disabled_at IS NULL THEN 'it waited too long for the receiver to take more'
                 ELSE 'the webhook was disabled, because it answered 410 Gone'
             END
         FROM ingest.webhooks
         WHERE webhooks.id = deliveries.webhook_id
           AND deliveries.id = ANY(ARRAY(
               SELECT stuck.id
               FROM ingest.webhooks AS stopped, LATERAL (
                   SELECT id
                   FROM ingest.deliveries
                   WHERE webhook_id = stopped.id
                     AND next_attempt_at <= CASE
                         WHEN stopped.disabled_at IS NULL THEN now() - $2::interval
                         ELSE now()
                     END
                   LIMIT 5000
                   FOR NO KEY UPDATE SKIP LOCKED
               ) AS stuck
               WHERE stopped.disabled_at IS NOT NULL OR stopped.paused_until > now()
           ))",
        i32::from(DeliveryStatus::Failed),
        MAX_WAIT as TimeDelta,
    )
    .execute(db)
    .await?;
    Ok(failed.rows_affected())
}
