//! The record of who wrote which patch.

use std::collections::BTreeSet;

use muster_common::Result;
use muster_proto::verification::v1::Patch;
use sqlx::{PgConnection, PgPool};

fn emails(patch: &Patch) -> impl Iterator<Item = String> {
    patch.emails.iter().map(|email| email.to_lowercase())
}

/// Everyone who is named in these patches now, or ever was.
pub async fn authors(db: &PgPool, patches: &[Patch]) -> Result<BTreeSet<String>> {
    let ids = Vec::from_iter(patches.iter().filter_map(|patch| patch.patch_id.as_deref()));
    let query = sqlx::query_scalar::<_, String>(
        "SELECT email FROM verification.patches WHERE patch_id = ANY($1)",
    );
    Ok(query
        .bind(ids)
        .fetch_all(db)
        .await?
        .into_iter()
        .chain(patches.iter().flat_map(emails))
        .collect())
}

pub async fn record(tx: &mut PgConnection, patches: &[&Patch]) -> Result<()> {
    let identified = patches
        .iter()
        .filter_map(|patch| Some((patch.patch_id.as_deref()?, patch)));
    // In order, so that two writers cannot deadlock.
    let named = BTreeSet::from_iter(
        identified.flat_map(|(id, patch)| emails(patch).map(move |email| (id, email))),
    );
    if !named.is_empty() {
        let (ids, emails): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let sql = "INSERT INTO verification.patches (patch_id, email)
                   SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING";
        sqlx::query(sql).bind(ids).bind(emails).execute(tx).await?;
    }
    Ok(())
}
