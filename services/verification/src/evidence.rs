//! The content of evidence.

use muster_common::{Result, storage::batch::column};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::tasks::to_proto::Excerpts;

const EXCERPT_BYTES: usize = 2000;

#[derive(sqlx::FromRow)]
pub struct Content {
    pub sha256: String,
    pub is_text: bool,
    #[sqlx(rename = "content")]
    pub bytes: Vec<u8>,
}

impl Content {
    pub fn excerpt(&self) -> Option<(String, String)> {
        let end = &self.bytes[self.bytes.len().saturating_sub(EXCERPT_BYTES)..];
        // The cut may fall inside a character.
        self.is_text.then(|| {
            (
                self.sha256.clone(),
                String::from_utf8_lossy(end)
                    .trim_start_matches('\u{fffd}')
                    .into(),
            )
        })
    }
}

/// Each piece comes with its verification.
pub async fn keep(tx: &mut PgConnection, pieces: &[&(Uuid, Content)]) -> Result<()> {
    if pieces.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO verification.evidence (verification_id, sha256, is_text, content)
         SELECT * FROM unnest((SELECT $1::uuid[]), (SELECT $2::text[]), (SELECT $3::boolean[]), (SELECT $4::bytea[]))
         ON CONFLICT DO NOTHING",
    )
    .bind(column(pieces, |(verification, _)| verification))
    .bind(column(pieces, |(_, content)| &content.sha256))
    .bind(column(pieces, |(_, content)| content.is_text))
    .bind(column(pieces, |(_, content)| &content.bytes))
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn get(db: &PgPool, verification: Uuid, sha256: &str) -> Result<Option<Content>> {
    let sql = "SELECT sha256, is_text, content FROM verification.evidence WHERE verification_id = $1 AND sha256 = lower($2)";
    Ok(sqlx::query_as(sql)
        .bind(verification)
        .bind(sha256)
        .fetch_optional(db)
        .await?)
}

pub async fn excerpts(db: &PgPool, verification: Uuid) -> Result<Excerpts> {
    let query = sqlx::query_as::<_, Content>(
        "SELECT sha256, is_text, substring(content FROM greatest(1, length(content) - $2 + 1)) AS content
         FROM verification.evidence WHERE verification_id = $1 AND is_text",
    );
    Ok(query
        .bind(verification)
        .bind(EXCERPT_BYTES as i32)
        .fetch_all(db)
        .await?
        .iter()
        .filter_map(Content::excerpt)
        .collect())
}

/// Whether `quote` occurs in one of these pieces.
pub async fn contains(
    db: &PgPool,
    verification: Uuid,
    digests: &[&str],
    quote: &str,
) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (
             SELECT FROM verification.evidence WHERE verification_id = $1 AND sha256 = ANY($2) AND position($3 IN content) > 0
         )",
    );
    Ok(query
        .bind(verification)
        .bind(digests)
        .bind(quote.as_bytes())
        .fetch_one(db)
        .await?)
}

/// Hashes these pieces again, as they are stored now.
pub async fn are_intact(db: &PgPool, verification: Uuid, digests: &[String]) -> Result<bool> {
    let query = sqlx::query_scalar::<_, i64>(
        "SELECT count(*) FROM verification.evidence
         WHERE verification_id = $1 AND sha256 = ANY($2) AND encode(sha256(content), 'hex') = sha256",
    );
    Ok(digests.is_empty()
        || query.bind(verification).bind(digests).fetch_one(db).await? as usize == digests.len())
}
