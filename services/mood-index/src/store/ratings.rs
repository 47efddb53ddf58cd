//! People's ratings, which are stored only as a total for each day and country.

use chrono::{DateTime, NaiveDate, Utc};
use muster_common::{Result, ids::ActorId};
use sqlx::PgPool;

use crate::{
    cooldown::{COOLDOWN, Turn},
    store::cooldowns,
};

/// The ratings from one country on one day.
pub struct RatingTotal {
    pub day: NaiveDate,
    /// The country is empty for the ratings that named none.
    pub country: String,
    pub count: i64,
    pub sum: i64,
}

/// Adds a rating to today's total and starts the person's cooldown, unless the last one is still
/// running. `country` is empty when none was given.
pub async fn insert(
    db: &PgPool,
    person: ActorId,
    rating: i32,
    country: &str,
    now: DateTime<Utc>,
) -> Result<Turn> {
    let subject = person.as_uuid();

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
         INSERT INTO mood_index.ratings (day, country, count, sum)
         SELECT $4, $5, 1, $6::integer
         FROM cooldown
         ON CONFLICT (day, country) DO UPDATE
         SET count = ratings.count + 1,
             sum = ratings.sum + excluded.sum",
        subject,
        now,
        now + COOLDOWN,
        now.date_naive(),
        country,
        rating,
    )
    .execute(db)
    .await?;

    cooldowns::turn_of(db, write, subject, now).await
}

/// The totals from the first of `days` to the last.
pub async fn totals(db: &PgPool, days: &[NaiveDate]) -> Result<Vec<RatingTotal>> {
    let totals = sqlx::query_as!(
        RatingTotal,
        "SELECT day, country, count, sum
         FROM mood_index.ratings
         WHERE day BETWEEN $1 AND $2",
        days.first(),
        days.last(),
    )
    .fetch_all(db)
    .await?;

    Ok(totals)
}
