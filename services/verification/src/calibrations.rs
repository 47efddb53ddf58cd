//! Each model's latest calibration.

use muster_common::{Result, paging::Page};
use muster_proto::{time::datetime, verification::v1::Calibration};
use muster_verdict::Time;
use prost::Message;
use sqlx::PgPool;

pub async fn record(db: &PgPool, calibration: &Calibration) -> Result<()> {
    let sql = "INSERT INTO verification.calibrations (model, body) VALUES ($1, $2) ON CONFLICT (model) DO UPDATE SET body = $2";
    sqlx::query(sql)
        .bind(calibration.model.to_lowercase())
        .bind(calibration.encode_to_vec())
        .execute(db)
        .await?;
    Ok(())
}

pub async fn is_current(db: &PgPool, model: &str, now: Time) -> Result<bool> {
    let query = sqlx::query_scalar::<_, Vec<u8>>(
        "SELECT body FROM verification.calibrations WHERE model = $1",
    );
    let Some(body) = query.bind(model.to_lowercase()).fetch_optional(db).await? else {
        return Ok(false);
    };
    Ok(Calibration::decode(&body[..])?
        .expires_at
        .is_none_or(|end| now < datetime(end)))
}

pub async fn list(db: &PgPool, page: &Page<String>) -> Result<(Vec<Calibration>, String)> {
    let query = sqlx::query_as(
        "SELECT model, body FROM verification.calibrations WHERE model > $1 ORDER BY model LIMIT $2",
    );
    let mut rows: Vec<(String, Vec<u8>)> = query
        .bind(page.after.as_deref().unwrap_or_default())
        .bind(page.limit())
        .fetch_all(db)
        .await?;
    let next = page.finish(&mut rows, |row| row.0.clone());
    Ok((
        rows.iter()
            .map(|(_, body)| Calibration::decode(&body[..]))
            .collect::<Result<_, _>>()?,
        next,
    ))
}
