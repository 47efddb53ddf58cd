//! Moves settled entries into the published totals, in one transaction, so that a reader sees all of a batch or none.

use chrono::{NaiveDate, TimeDelta};
use muster_common::{Result, storage::db};
use sqlx::PgConnection;

use super::{COOLDOWN, Index, Time, batching};
use crate::models::OTHER;

/// A finished day is shown in detail when it holds this many minimum groups.
const DETAIL_GROUPS: i64 = 10;

#[derive(Default, sqlx::FromRow)]
struct Batch {
    answers: Vec<i64>,
    overrides: i64,
    reasons: Vec<String>,
    task_types: Vec<String>,
    #[sqlx(skip)]
    withheld: i64,
}

impl Index {
    /// Does nothing while another replica is publishing.
    pub async fn publish(&self, now: Time) -> Result<()> {
        let mut tx = db::begin(&self.db).await?;
        let ours = sqlx::query_scalar(
            "SELECT pg_try_advisory_xact_lock('mood_index.entries'::regclass::oid::bigint)",
        );
        if !ours.fetch_one(&mut *tx).await? {
            return Ok(());
        }
        let day = self.close_days(&mut tx, now).await?;
        age_out(&mut tx, now).await?;

        // What is left then arrived within one cooldown, so no agent has two entries among it.
        let too_old = sqlx::query("DELETE FROM mood_index.entries WHERE arrived_at <= $1")
            .bind(now - COOLDOWN);
        let withheld = too_old
            .execute(&mut *tx)
            .await?
            .rows_affected()
            .cast_signed();
        if withheld > 0 {
            add(
                &mut tx,
                OTHER,
                &Batch {
                    answers: vec![0; 5],
                    withheld,
                    ..Batch::default()
                },
                day,
                now,
            )
            .await?;
        }

        let waiting = sqlx::query_as(
            "SELECT model, count(*), min(arrived_at) AS oldest FROM mood_index.entries WHERE settles_at <= $1 GROUP BY model",
        );
        for models in batching::plan(
            waiting.bind(now).fetch_all(&mut *tx).await?,
            self.policy.min_group,
            now,
        ) {
            let batch = take(&mut tx, &models, now).await?;
            add(
                &mut tx,
                if let [model] = &models[..] {
                    model
                } else {
                    OTHER
                },
                &batch,
                day,
                now,
            )
            .await?;
        }
        Ok(tx.commit().await?)
    }

    /// Returns the day to date batches with. A closed day never changes again, even for a replica whose clock is
    /// behind: two readings of its distribution would give the late batch's answers away.
    async fn close_days(&self, tx: &mut PgConnection, now: Time) -> Result<NaiveDate> {
        let query = sqlx::query_scalar(
            "WITH closing AS (
                 UPDATE mood_index.days SET detailed = (SELECT sum(n) FROM unnest(answers) n) >= $2
                 WHERE detailed IS NULL AND day < $1
             )
             SELECT greatest($1, max(day) + 1) FROM mood_index.days WHERE detailed IS NOT NULL",
        );
        Ok(query
            .bind(now.date_naive())
            .bind(DETAIL_GROUPS * i64::from(self.policy.min_group))
            .fetch_one(tx)
            .await?)
    }
}

/// Takes the batches that are 24 hours old out of today's totals, and forgets turns that are over.
async fn age_out(tx: &mut PgConnection, now: Time) -> Result<()> {
    let aged = sqlx::query(
        "WITH old AS (
             DELETE FROM mood_index.batches WHERE published_at <= $1 RETURNING *
         ), turns AS (
             DELETE FROM mood_index.cooldowns WHERE subject = ANY(ARRAY(
                 SELECT subject FROM mood_index.cooldowns WHERE until <= $2 LIMIT 10000 FOR UPDATE SKIP LOCKED
             ))
         )
         UPDATE mood_index.today t SET count = t.count - o.count, sum = t.sum - o.sum, withheld = t.withheld - o.withheld
         FROM (SELECT model, sum(count) AS count, sum(sum) AS sum, sum(withheld) AS withheld FROM old GROUP BY model) o
         WHERE t.model = o.model",
    );
    // The hour's grace is for replicas whose clocks are behind.
    if aged
        .bind(now - TimeDelta::days(1))
        .bind(now - TimeDelta::hours(1))
        .execute(&mut *tx)
        .await?
        .rows_affected()
        > 0
    {
        sqlx::query("DELETE FROM mood_index.today WHERE count = 0 AND withheld = 0")
            .execute(tx)
            .await?;
    }
    Ok(())
}

/// Deletes these models' settled entries, and returns all that is kept of them. Only a publisher deletes entries, so
/// there are at least as many as the plan counted.
async fn take(tx: &mut PgConnection, models: &[String], now: Time) -> Result<Batch> {
    let query = sqlx::query_as(
        "WITH taken AS (
             DELETE FROM mood_index.entries WHERE model = ANY($1) AND settles_at <= $2 AND arrived_at > $3 RETURNING *
         )
         SELECT ARRAY[count(*) FILTER (WHERE mood = 1), count(*) FILTER (WHERE mood = 2), count(*) FILTER (WHERE mood = 3),
                      count(*) FILTER (WHERE mood = 4), count(*) FILTER (WHERE mood = 5)] AS answers,
                count(*) FILTER (WHERE overridden) AS overrides,
                ARRAY(SELECT reason FROM taken WHERE reason IS NOT NULL ORDER BY 1) AS reasons,
                ARRAY(SELECT task_type FROM taken WHERE task_type IS NOT NULL ORDER BY 1) AS task_types
         FROM taken",
    );
    Ok(query
        .bind(models)
        .bind(now)
        .bind(now - COOLDOWN)
        .fetch_one(tx)
        .await?)
}

async fn add(
    tx: &mut PgConnection,
    model: &str,
    batch: &Batch,
    day: NaiveDate,
    now: Time,
) -> Result<()> {
    let tally = super::Tally::of(&batch.answers);
    sqlx::query(
        "WITH batch AS (
             INSERT INTO mood_index.batches (published_at, model, count, sum, withheld) VALUES ($1, $3, $4, $5, $6) RETURNING id
         ), today AS (
             INSERT INTO mood_index.today AS t (model, count, sum, withheld) VALUES ($3, $4, $5, $6)
             ON CONFLICT (model) DO UPDATE SET count = t.count + $4, sum = t.sum + $5, withheld = t.withheld + $6
         ), model_day AS (
             INSERT INTO mood_index.model_days AS m (model, day, count, sum) VALUES ($3, $2, $4, $5)
             ON CONFLICT (model, day) DO UPDATE SET count = m.count + $4, sum = m.sum + $5
         ), day AS (
             INSERT INTO mood_index.days AS d (day, answers, overrides, withheld) VALUES ($2, $7, $8, $6)
             ON CONFLICT (day) DO UPDATE SET overrides = d.overrides + $8, withheld = d.withheld + $6,
                 answers = ARRAY(SELECT a + b FROM unnest(d.answers, $7) WITH ORDINALITY AS pair (a, b, n) ORDER BY n)
         )
         INSERT INTO mood_index.kept_words (batch_id, published_at, model, reasons, task_types)
         SELECT id, $1, $3, $9, $10 FROM batch WHERE cardinality($9::text[]) + cardinality($10::text[]) > 0",
    )
    .bind(now)
    .bind(day)
    .bind(model)
    .bind(tally.count)
    .bind(tally.sum)
    .bind(batch.withheld)
    .bind(&batch.answers)
    .bind(batch.overrides)
    .bind(&batch.reasons)
    .bind(&batch.task_types)
    .execute(tx)
    .await?;
    Ok(())
}
