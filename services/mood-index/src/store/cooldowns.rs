//! Whether a write got its subject's turn.
//!
//! The statement that stores a mood or a rating begins with a `cooldown` clause, which starts the
//! subject's cooldown and has a row only if the last one was over. The write selects from that
//! row. As the two are one statement, a turn is spent exactly when the write is stored.

use chrono::{DateTime, Utc};
use muster_common::Result;
use sqlx::{PgPool, postgres::PgQueryResult};
use uuid::Uuid;

use crate::cooldown::Turn;

/// Reads the result of such a statement. If it stored nothing, looks up when the subject may retry.
pub async fn turn_of(
    db: &PgPool,
    write: PgQueryResult,
    subject: Uuid,
    now: DateTime<Utc>,
) -> Result<Turn> {
    if write.rows_affected() > 0 {
        return Ok(Turn::Taken);
    }

    let until = sqlx::query_scalar!(
        "SELECT until FROM mood_index.cooldowns WHERE subject = $1",
        subject,
    )
    .fetch_optional(db)
    .await?;

    Ok(Turn::NotBefore(until.unwrap_or(now)))
}
