//! The SQL of the catalog.

use std::collections::HashMap;

use muster_common::{Result, paging::Page, storage::db};
use muster_proto::{
    ingest::v1::{CatalogItem, ItemStatus, SearchCatalogRequest},
    rules::v1::Verdict,
};
use sqlx::{PgConnection, PgPool, QueryBuilder};

use super::ranking::{Candidate, FleetVerdicts};
use crate::{ids::AgentId, listing::Listing};

/// Replaces the whole catalog.
pub async fn replace(db: &PgPool, items: &[CatalogItem]) -> Result<()> {
    let mut tx = db::begin(db).await?;

    // These two statements share a round trip, so they cannot be prepared or checked.
    sqlx::raw_sql("LOCK ingest.catalog IN EXCLUSIVE MODE; DELETE FROM ingest.catalog")
        .execute(&mut *tx)
        .await?;
    if !items.is_empty() {
        insert(&mut tx, items).await?;
    }

    Ok(tx.commit().await?)
}

async fn insert(tx: &mut PgConnection, items: &[CatalogItem]) -> Result<()> {
    // `unnest` cannot give each row an array of tags, so the statement is built at run time with a
    // row of values for each item, and the compiler cannot check it.
    let mut sql = QueryBuilder::new(
        "INSERT INTO ingest.catalog (item_id, kind, tags, description, needs_owner_approval) ",
    );
    sql.push_values(items, |mut row, item| {
        row.push_bind(&item.item_id)
            .push_bind(item.kind)
            .push_bind(&item.tags)
            .push_bind(&item.description)
            .push_bind(item.needs_owner_approval);
    });

    sql.build().persistent(false).execute(tx).await?;
    Ok(())
}

/// Lists the items of the kind asked for, if any, that hold every word of the query in their id,
/// tags or description.
pub async fn search(
    db: &PgPool,
    request: &SearchCatalogRequest,
    page: &Page<String>,
) -> Result<Listing<CatalogItem>> {
    let words: Vec<&str> = request.query().split_whitespace().collect();

    let items = sqlx::query_as!(
        CatalogItem,
        r#"SELECT item_id, kind, tags, description, needs_owner_approval
           FROM ingest.catalog
           WHERE item_id > $1
             AND $2 IN (0, kind)
             AND NOT EXISTS (
                 SELECT FROM unnest($3::text[]) AS word
                 WHERE strpos(
                     lower(concat_ws(
                         ' ', item_id COLLATE "default", array_to_string(tags, ' '), description
                     )),
                     lower(word)
                 ) = 0
             )
           ORDER BY item_id
           LIMIT $4"#,
        page.after.as_deref().unwrap_or_default(),
        request.kind,
        &words as &[&str],
        page.limit(),
    )
    .fetch_all(db)
    .await?;
    Ok(Listing::new(page, items, |item| item.item_id.clone()))
}

/// The tags of items, by item id.
pub type TagsByItem = HashMap<String, Vec<String>>;

/// Returns the tags of those of `item_ids` that are in the catalog.
pub async fn tags(db: &PgPool, item_ids: &[String]) -> Result<TagsByItem> {
    let rows = sqlx::query!(
        "SELECT item_id, tags FROM ingest.catalog WHERE item_id = ANY($1)",
        item_ids,
    )
    .fetch_all(db)
    .await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.item_id, row.tags))
        .collect())
}

/// Returns the items that the agent has never had, or has only removed.
pub(super) async fn candidates(db: &PgPool, agent: AgentId) -> Result<Vec<Candidate>> {
    let rows = sqlx::query!(
        r#"SELECT item_id, kind, tags, description, needs_owner_approval,
                  fleet.permanent AS "permanent!",
                  fleet.promising AS "promising!",
                  fleet.pending_removal AS "pending_removal!"
           FROM ingest.catalog, LATERAL (
               SELECT count(*) FILTER (WHERE verdict = $3) AS permanent,
                      count(*) FILTER (WHERE verdict = $4) AS promising,
                      count(*) FILTER (WHERE verdict = $5) AS pending_removal
               FROM ingest.item_choices
               WHERE item_id = catalog.item_id AND verdict IN ($3, $4, $5)
           ) AS fleet
           WHERE NOT EXISTS (
               SELECT FROM ingest.item_choices
               WHERE agent_id = $1 AND item_id = catalog.item_id AND status <> $2
           )"#,
        agent.as_uuid(),
        i32::from(ItemStatus::Removed),
        i32::from(Verdict::Permanent),
        i32::from(Verdict::Promising),
        i32::from(Verdict::PendingRemoval),
    )
    .fetch_all(db)
    .await?;

    let candidates = rows.into_iter().map(|row| Candidate {
        item: CatalogItem {
            item_id: row.item_id,
            kind: row.kind,
            tags: row.tags,
            description: row.description,
            needs_owner_approval: row.needs_owner_approval,
        },
        verdicts: FleetVerdicts {
            permanent: row.permanent,
            promising: row.promising,
            pending_removal: row.pending_removal,
        },
    });
    Ok(candidates.collect())
}
