//! Moods that are not published yet.
//!
//! An entry *settles* when it can no longer be replaced, and *expires* one cooldown after its
//! arrival. Entries that have not expired thus arrived within one cooldown, so no agent has two.

use chrono::{DateTime, Utc};
use muster_common::Result;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::{
    cooldown::{COOLDOWN, Turn},
    entry::Entry,
    store::{batches::Batch, cooldowns},
};

/// The settled entries of one model.
pub struct SettledGroup {
    pub model: String,
    pub count: i64,
    pub oldest_arrival: DateTime<Utc>,
}

/// Stores the entry and starts the cooldown of `subject`, unless its last one is still running.
pub async fn insert(
    db: &PgPool,
    subject: Uuid,
    entry: &Entry,
    now: DateTime<Utc>,
    settles_at: DateTime<Utc>,
) -> Result<Turn> {
    // `cooldown` has a row only if the last cooldown has ended. See `cooldowns.rs`.
    let write = sqlx::query!(
        "WITH cooldown AS (
             INSERT INTO mood_index.cooldowns (subject, until)
             VALUES ($1, $3)
             ON CONFLICT (subject) DO UPDATE
             SET until = $3
             WHERE cooldowns.until <= $2
             RETURNING 1
         )
         INSERT INTO mood_index.entries
             (id, model, mood, reason, task_type, arrived_at, settles_at)
         SELECT $4, $5, $6, $7, $8, $2, $9
         FROM cooldown",
        subject,
        now,
        now + COOLDOWN,
        entry.id,
        entry.model,
        entry.mood,
        entry.reason,
        entry.task_type,
        settles_at,
    )
    .execute(db)
    .await?;

    cooldowns::turn_of(db, write, subject, now).await
}

/// Replaces the mood and drops the reason, unless the entry has settled or was replaced before.
/// Returns whether it did.
///
/// The entry settles when it would have anyway: a later publication would show that something
/// happened.
pub async fn replace_mood(db: &PgPool, id: Uuid, mood: i32, now: DateTime<Utc>) -> Result<bool> {
    let updated = sqlx::query!(
        "UPDATE mood_index.entries
         SET mood = $2, overridden = true, reason = NULL
         WHERE id = $1 AND NOT overridden AND settles_at > $3",
        id,
        mood,
        now,
    )
    .execute(db)
    .await?;

    Ok(updated.rows_affected() > 0)
}

/// Takes the publisher's lock until the transaction ends. Returns false if another replica has it.
pub async fn try_lock(tx: &mut PgConnection) -> Result<bool> {
    let locked = sqlx::query_scalar!(
        r#"SELECT pg_try_advisory_xact_lock('mood_index.entries'::regclass::oid::bigint)
           AS "locked!""#
    )
    .fetch_one(tx)
    .await?;

    Ok(locked)
}

/// Deletes the entries that have expired, and returns how many there were.
pub async fn delete_expired(tx: &mut PgConnection, now: DateTime<Utc>) -> Result<i64> {
    let deleted = sqlx::query!(
        "DELETE FROM mood_index.entries WHERE arrived_at <= $1",
        now - COOLDOWN,
    )
    .execute(tx)
    .await?;

    Ok(deleted.rows_affected().cast_signed())
}

/// Counts the settled entries of each model.
pub async fn settled_groups(
    tx: &mut PgConnection,
    now: DateTime<Utc>,
) -> Result<Vec<SettledGroup>> {
    let groups = sqlx::query_as!(
        SettledGroup,
        r#"SELECT model, count(*) AS "count!", min(arrived_at) AS "oldest_arrival!"
           FROM mood_index.entries
           WHERE settles_at <= $1
           GROUP BY model"#,
        now,
    )
    .fetch_all(tx)
    .await?;

    Ok(groups)
}

/// Deletes the settled entries of these models, and returns all that is kept of them.
///
/// Only the holder of the publisher's lock deletes entries, so the batch has at least as many as
/// [`settled_groups`] counted.
pub async fn take_settled(
    tx: &mut PgConnection,
    models: &[String],
    now: DateTime<Utc>,
) -> Result<Batch> {
    let taken = sqlx::query!(
        r#"WITH taken AS (
               DELETE FROM mood_index.entries
               WHERE model = ANY($1) AND settles_at <= $2 AND arrived_at > $3
               RETURNING *
           )
           SELECT
               ARRAY[
                   count(*) FILTER (WHERE mood = 1),
                   count(*) FILTER (WHERE mood = 2),
                   count(*) FILTER (WHERE mood = 3),
                   count(*) FILTER (WHERE mood = 4),
                   count(*) FILTER (WHERE mood = 5)
               ] AS "answers!",
               count(*) FILTER (WHERE overridden) AS "overrides!",
               ARRAY(
                   SELECT reason FROM taken WHERE reason IS NOT NULL ORDER BY 1
               ) AS "reasons!",
               ARRAY(
                   SELECT task_type FROM taken WHERE task_type IS NOT NULL ORDER BY 1
               ) AS "task_types!"
           FROM taken"#,
        models,
        now,
        now - COOLDOWN,
    )
    .fetch_one(tx)
    .await?;

    Ok(Batch {
        answers: taken.answers,
        overrides: taken.overrides,
        withheld: 0,
        reasons: taken.reasons,
        task_types: taken.task_types,
    })
}
