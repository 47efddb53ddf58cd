//! Published batches, and the writes that keep the running totals in step with them.

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use muster_common::Result;
use sqlx::PgConnection;

use crate::figures::Tally;

/// How long a batch counts towards today's totals.
const TODAY_SPAN: TimeDelta = TimeDelta::days(1);

/// How long a cooldown is kept after its end, for replicas whose clocks are behind.
const COOLDOWN_GRACE: TimeDelta = TimeDelta::hours(1);

/// All that is kept of a group of entries.
pub struct Batch {
    /// How many gave each answer, from 1 to 5.
    pub answers: Vec<i64>,
    /// How many of the moods replaced an earlier answer.
    pub overrides: i64,
    /// How many moods were discarded because no batch filled in time.
    pub withheld: i64,
    /// The reasons are sorted, so that their order tells nothing of who wrote what.
    pub reasons: Vec<String>,
    /// The task types are sorted likewise.
    pub task_types: Vec<String>,
}

impl Batch {
    /// A batch that only counts moods that were discarded.
    pub fn of_withheld(withheld: i64) -> Self {
        Batch {
            answers: vec![0; 5],
            overrides: 0,
            withheld,
            reasons: Vec::new(),
            task_types: Vec::new(),
        }
    }
}

/// Stores a batch, and adds it to the totals of today, of `day`, and of `model` on `day`.
pub async fn insert(
    tx: &mut PgConnection,
    model: &str,
    batch: &Batch,
    day: NaiveDate,
    now: DateTime<Utc>,
) -> Result<()> {
    let tally = Tally::from_answers(&batch.answers);

    sqlx::query_file!(
        "src/store/insert_batch.sql",
        now,
        day,
        model,
        tally.count,
        tally.sum,
        batch.withheld,
        &batch.answers,
        batch.overrides,
        &batch.reasons,
        &batch.task_types,
    )
    .execute(tx)
    .await?;

    Ok(())
}

/// Closes the days before `today`, and returns the day with which to date new batches.
///
/// A day that closes with at least `min_for_detail` moods is shown in detail. A closed day never
/// changes again, even for a replica whose clock is behind: two readings of its distribution would
/// give the late batch's answers away.
pub async fn close_days(
    tx: &mut PgConnection,
    today: NaiveDate,
    min_for_detail: i64,
) -> Result<NaiveDate> {
    let open_day = sqlx::query_scalar!(
        r#"WITH closing AS (
               UPDATE mood_index.days
               SET detailed = (SELECT sum(count) FROM unnest(answers) AS count) >= $2::bigint
               WHERE detailed IS NULL AND day < $1
           )
           SELECT greatest($1, max(day) + 1) AS "open_day!"
           FROM mood_index.days
           WHERE detailed IS NOT NULL"#,
        today,
        min_for_detail,
    )
    .fetch_one(tx)
    .await?;

    Ok(open_day)
}

/// Takes the batches that are 24 hours old out of today's totals, and deletes up to 10,000
/// cooldowns that are over.
pub async fn age_out(tx: &mut PgConnection, now: DateTime<Utc>) -> Result<()> {
    let reduced = sqlx::query!(
        "WITH old_batches AS (
             DELETE FROM mood_index.batches
             WHERE published_at <= $1
             RETURNING *
         ), old_cooldowns AS (
             DELETE FROM mood_index.cooldowns
             WHERE subject = ANY(ARRAY(
                 SELECT subject
                 FROM mood_index.cooldowns
                 WHERE until <= $2
                 LIMIT 10000
                 FOR UPDATE SKIP LOCKED
             ))
         )
         UPDATE mood_index.today
         SET count = today.count - aged.count,
             sum = today.sum - aged.sum,
             withheld = today.withheld - aged.withheld
         FROM (
             SELECT model, sum(count) AS count, sum(sum) AS sum, sum(withheld) AS withheld
             FROM old_batches
             GROUP BY model
         ) AS aged
         WHERE today.model = aged.model",
        now - TODAY_SPAN,
        now - COOLDOWN_GRACE,
    )
    .execute(&mut *tx)
    .await?;

    if reduced.rows_affected() > 0 {
        sqlx::query!("DELETE FROM mood_index.today WHERE count = 0 AND withheld = 0")
            .execute(tx)
            .await?;
    }

    Ok(())
}
