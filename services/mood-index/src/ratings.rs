//! People's ratings, which are kept as daily totals and apart from the index.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use muster_common::Result;
use muster_proto::mood_index::v1::{CountryRatings, GetRatingsResponse, RatingsDay};
use sqlx::PgPool;
use uuid::Uuid;

use crate::index::{COOLDOWN, TAKE_TURN, Tally, Turn, refusal_until};

/// `country` is empty when none was given.
pub async fn record(
    db: &PgPool,
    person: Uuid,
    rating: i32,
    country: &str,
    now: DateTime<Utc>,
) -> Result<Turn> {
    let sql = format!(
        "{TAKE_TURN}
         INSERT INTO mood_index.ratings AS r (day, country, count, sum) SELECT $4, $5, 1, $6 FROM turn
         ON CONFLICT (day, country) DO UPDATE SET count = r.count + 1, sum = r.sum + $6"
    );
    let query = sqlx::query(sqlx::AssertSqlSafe(sql))
        .bind(person)
        .bind(now)
        .bind(now + COOLDOWN);
    let stored = query
        .bind(now.date_naive())
        .bind(country)
        .bind(rating)
        .execute(db)
        .await?;
    if stored.rows_affected() > 0 {
        Ok(Turn::Taken)
    } else {
        refusal_until(db, person, now).await
    }
}

/// The ratings of `days`, which are in order.
pub async fn stats(db: &PgPool, days: &[NaiveDate]) -> Result<GetRatingsResponse> {
    let query = sqlx::query_as(
        "SELECT day, country, count, sum FROM mood_index.ratings WHERE day BETWEEN $1 AND $2",
    );
    let rows: Vec<(NaiveDate, String, i64, i64)> = query
        .bind(days.first())
        .bind(days.last())
        .fetch_all(db)
        .await?;
    let mut by_day: BTreeMap<_, _> = days.iter().map(|day| (*day, Tally::default())).collect();
    let (mut all, mut by_country) = (Tally::default(), BTreeMap::<_, Tally>::new());
    for (day, country, count, sum) in rows {
        all.add(count, sum);
        by_day.entry(day).or_default().add(count, sum);
        if !country.is_empty() {
            by_country.entry(country).or_default().add(count, sum);
        }
    }
    let countries = by_country.into_iter().map(|(country, it)| CountryRatings {
        country,
        count: it.count,
        mean: it.mean(),
    });
    let points = by_day.into_iter().map(|(day, it)| RatingsDay {
        day: day.to_string(),
        count: it.count,
        mean: it.mean(),
    });
    Ok(GetRatingsResponse {
        count: all.count,
        mean: all.mean(),
        countries: countries.collect(),
        points: points.collect(),
    })
}
