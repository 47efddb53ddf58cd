//! Whose work each patch was ever seen to be.
//!
//! A rebase or a rewritten author changes a commit, but not the id of its patch.

use std::collections::BTreeSet;

use muster_common::Result;
use muster_proto::verification::v1::Patch;
use sqlx::{PgConnection, PgPool};

/// The addresses of everyone who is named in these patches, or ever was, in lower case.
pub async fn authors(db: &PgPool, patches: &[Patch]) -> Result<BTreeSet<String>> {
    let patch_ids: Vec<_> = patches
        .iter()
        .filter_map(|patch| patch.patch_id.as_deref())
        .collect();
    let recorded = sqlx::query_scalar!(
        "SELECT email FROM verification.patches WHERE patch_id = ANY($1)",
        patch_ids as _,
    )
    .fetch_all(db)
    .await?;

    let mut authors: BTreeSet<_> = patches.iter().flat_map(emails).collect();
    authors.extend(recorded);
    Ok(authors)
}

/// Records the authors of each patch that has an id.
pub async fn save(tx: &mut PgConnection, patches: &[&Patch]) -> Result<()> {
    // The rows are inserted in order, so that two writers cannot deadlock.
    let mut rows = BTreeSet::new();
    for patch in patches {
        if let Some(patch_id) = patch.patch_id.as_deref() {
            rows.extend(emails(patch).map(|email| (patch_id, email)));
        }
    }
    if rows.is_empty() {
        return Ok(());
    }

    let (patch_ids, emails): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    sqlx::query!(
        "INSERT INTO verification.patches (patch_id, email)
         SELECT * FROM unnest($1::text[], $2::text[])
         ON CONFLICT DO NOTHING",
        patch_ids as _,
        &emails,
    )
    .execute(tx)
    .await?;
    Ok(())
}

fn emails(patch: &Patch) -> impl Iterator<Item = String> {
    patch.emails.iter().map(|email| email.to_lowercase())
}
