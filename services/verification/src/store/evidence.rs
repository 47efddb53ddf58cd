//! The content of evidence.

use std::collections::BTreeSet;

use muster_common::Result;
use muster_verdict::Integrity;
use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use crate::view::Excerpts;

#[derive(sqlx::FromRow)]
pub struct Content {
    pub sha256: String,
    pub is_text: bool,
    #[sqlx(rename = "content")]
    pub bytes: Vec<u8>,
}

pub async fn keep(tx: &mut PgConnection, verification: Uuid, contents: &[Content]) -> Result<()> {
    sqlx::query(
        "INSERT INTO verification.evidence (verification_id, sha256, is_text, content)
         SELECT $1, * FROM unnest($2::text[], $3::boolean[], $4::bytea[]) ON CONFLICT DO NOTHING",
    )
    .bind(verification)
    .bind(Vec::from_iter(contents.iter().map(|content| content.sha256.as_str())))
    .bind(Vec::from_iter(contents.iter().map(|content| content.is_text)))
    .bind(Vec::from_iter(contents.iter().map(|content| content.bytes.as_slice())))
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn get(db: &PgPool, verification: Uuid, sha256: &str) -> Result<Option<Content>> {
    let sql =
        "SELECT sha256, is_text, content FROM verification.evidence WHERE verification_id = $1 AND sha256 = lower($2)";
    Ok(sqlx::query_as(sql).bind(verification).bind(sha256).fetch_optional(db).await?)
}

pub async fn excerpts(db: impl PgExecutor<'_>, verification: Uuid) -> Result<Excerpts> {
    let query = sqlx::query_as::<_, (String, Vec<u8>)>(
        "SELECT sha256, substring(content FROM greatest(1, length(content) - 1999)) FROM verification.evidence
         WHERE verification_id = $1 AND is_text",
    );
    // The cut may fall inside a character.
    let text = |end: &[u8]| String::from_utf8_lossy(end).trim_start_matches('\u{fffd}').to_owned();
    Ok(query.bind(verification).fetch_all(db).await?.into_iter().map(|(sha256, end)| (sha256, text(&end))).collect())
}

/// Whether `quote` occurs in one of these pieces.
pub async fn contains(tx: &mut PgConnection, verification: Uuid, digests: &[&str], quote: &str) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (
             SELECT FROM verification.evidence WHERE verification_id = $1 AND sha256 = ANY($2) AND position($3 IN content) > 0
         )",
    );
    Ok(query.bind(verification).bind(digests).bind(quote.as_bytes()).fetch_one(tx).await?)
}

/// Hashes every piece again, as it is stored now.
pub async fn rehash(tx: &mut PgConnection, verification: Uuid, digests: BTreeSet<&str>) -> Result<Integrity> {
    let query = sqlx::query_scalar::<_, i64>(
        "SELECT count(*) FROM verification.evidence
         WHERE verification_id = $1 AND sha256 = ANY($2) AND encode(sha256(content), 'hex') = sha256",
    );
    let intact = query.bind(verification).bind(Vec::from_iter(digests.iter().copied())).fetch_one(tx).await?;
    Ok(Integrity { pieces_rehashed: digests.len(), intact: intact as usize == digests.len() })
}
