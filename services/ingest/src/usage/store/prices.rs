//! The SQL of models' prices.

use muster_common::{
    Result,
    paging::Page,
    storage::{batch::column, db},
};
use muster_proto::ingest::v1::Price;
use sqlx::PgPool;

use crate::listing::Listing;

/// Replaces all prices.
pub async fn replace(db: &PgPool, prices: &[Price]) -> Result<()> {
    let mut tx = db::begin(db).await?;

    // These two statements share a round trip, so they cannot be prepared or checked.
    sqlx::raw_sql("LOCK ingest.prices IN EXCLUSIVE MODE; DELETE FROM ingest.prices")
        .execute(&mut *tx)
        .await?;
    sqlx::query!(
        "INSERT INTO ingest.prices (model, input, cached_input, cache_write, output)
         SELECT * FROM unnest($1::text[], $2::float8[], $3::float8[], $4::float8[], $5::float8[])",
        &column(prices, |price| price.model.as_str()) as &[&str],
        &column(prices, Price::input_per_million),
        &column(prices, |price| price.cached_input_per_million) as &[Option<f64>],
        &column(prices, |price| price.cache_write_per_million) as &[Option<f64>],
        &column(prices, Price::output_per_million),
    )
    .execute(&mut *tx)
    .await?;

    Ok(tx.commit().await?)
}

/// Returns the prices of those of the models that have any.
pub async fn find(db: &PgPool, models: &[&str]) -> Result<Vec<Price>> {
    let prices = sqlx::query_as!(
        Price,
        r#"SELECT model,
                  input AS "input_per_million?",
                  cached_input AS cached_input_per_million,
                  cache_write AS cache_write_per_million,
                  output AS "output_per_million?"
           FROM ingest.prices
           WHERE model = ANY($1)"#,
        models as &[&str],
    )
    .fetch_all(db)
    .await?;
    Ok(prices)
}

pub async fn list(db: &PgPool, page: &Page<String>) -> Result<Listing<Price>> {
    let prices = sqlx::query_as!(
        Price,
        r#"SELECT model,
                  input AS "input_per_million?",
                  cached_input AS cached_input_per_million,
                  cache_write AS cache_write_per_million,
                  output AS "output_per_million?"
           FROM ingest.prices
           WHERE model > $1
           ORDER BY model
           LIMIT $2"#,
        page.after.as_deref().unwrap_or_default(),
        page.limit(),
    )
    .fetch_all(db)
    .await?;
    Ok(Listing::new(page, prices, |price| price.model.clone()))
}
