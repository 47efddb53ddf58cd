//! Recording a mood and replacing it.

use muster_common::Result;
use sqlx::PgPool;
use uuid::Uuid;

use super::{COOLDOWN, Index, Time};

/// It holds nothing that says whose it is.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Random, so that it does not tell the order of arrival.
    pub id: Uuid,
    pub model: String,
    pub mood: i32,
    pub reason: Option<String>,
    pub task_type: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    Taken,
    NotBefore(Time),
}

/// Opens a statement in which `turn` has a row only if subject `$1` may act at `$2`. Its next turn is then at `$3`.
/// Being one statement with the write, a turn is spent exactly when the write is stored.
pub(crate) const TAKE_TURN: &str = "
    WITH turn AS (
        INSERT INTO mood_index.cooldowns (subject, until) VALUES ($1, $3)
        ON CONFLICT (subject) DO UPDATE SET until = $3 WHERE cooldowns.until <= $2 RETURNING 1
    )";

/// What to tell a subject whose turn was refused.
pub(crate) async fn refusal_until(db: &PgPool, subject: Uuid, now: Time) -> Result<Turn> {
    let query = sqlx::query_scalar("SELECT until FROM mood_index.cooldowns WHERE subject = $1")
        .bind(subject);
    Ok(Turn::NotBefore(
        query.fetch_optional(db).await?.unwrap_or(now),
    ))
}

impl Index {
    /// Stores the entry, unless `subject` has had its turn.
    pub async fn record(&self, subject: Uuid, entry: &Entry, now: Time) -> Result<Turn> {
        let sql = format!(
            "{TAKE_TURN}
             INSERT INTO mood_index.entries (id, model, mood, reason, task_type, arrived_at, settles_at)
             SELECT $4, $5, $6, $7, $8, $2, $9 FROM turn"
        );
        let stored = sqlx::query(sqlx::AssertSqlSafe(sql))
            .bind(subject)
            .bind(now)
            .bind(now + COOLDOWN)
            .bind(entry.id)
            .bind(&entry.model)
            .bind(entry.mood)
            .bind(&entry.reason)
            .bind(&entry.task_type)
            .bind(now + self.policy.reconsider)
            .execute(&self.db)
            .await?;
        if stored.rows_affected() > 0 {
            Ok(Turn::Taken)
        } else {
            refusal_until(&self.db, subject, now).await
        }
    }

    /// Returns false if the entry was replaced before, or its window has closed. This is what makes a token good for
    /// one use. The window stays as it was: a later publication would show that something happened.
    pub async fn reconsider(&self, entry: Uuid, mood: i32, now: Time) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE mood_index.entries SET mood = $2, overridden = true, reason = NULL
             WHERE id = $1 AND NOT overridden AND settles_at > $3",
        );
        Ok(query
            .bind(entry)
            .bind(mood)
            .bind(now)
            .execute(&self.db)
            .await?
            .rows_affected()
            > 0)
    }
}
