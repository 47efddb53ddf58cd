//! The signing secret of a `muster up` that was given none.

use muster_common::{Result, auth};
use secrecy::SecretString;
use sqlx::PgPool;

/// The secret that is kept in the database. `create` makes one if there is none.
pub async fn kept_secret(db: &PgPool, create: bool) -> Result<Option<SecretString>> {
    if create {
        sqlx::query!(
            "INSERT INTO verification.kept_secret (secret) VALUES ($1) ON CONFLICT DO NOTHING",
            auth::generate("muster_signing"),
        )
        .execute(db)
        .await?;
    }

    let secret = sqlx::query_scalar!("SELECT secret FROM verification.kept_secret")
        .fetch_optional(db)
        .await?;
    Ok(secret.map(SecretString::from))
}
