//! The catalog.

use muster_common::{Result, paging::Page, storage::db};
use muster_proto::ingest::v1::{CatalogItem, SearchCatalogRequest};
use sqlx::{PgPool, QueryBuilder};
use uuid::Uuid;

use crate::catalog::ranking::FleetVerdicts;

type Row = (String, i32, Vec<String>, String, bool);

fn item((item_id, kind, tags, description, needs_owner_approval): Row) -> CatalogItem {
    CatalogItem {
        item_id,
        kind,
        tags,
        description,
        needs_owner_approval,
    }
}

pub async fn replace(db: &PgPool, items: &[CatalogItem]) -> Result<()> {
    let mut tx = db::begin(db).await?;
    sqlx::raw_sql("LOCK ingest.catalog IN EXCLUSIVE MODE; DELETE FROM ingest.catalog")
        .execute(&mut *tx)
        .await?;
    if !items.is_empty() {
        let mut sql = QueryBuilder::new(
            "INSERT INTO ingest.catalog (item_id, kind, tags, description, needs_owner_approval) ",
        );
        sql.push_values(items, |mut row, it| {
            row.push_bind(&it.item_id)
                .push_bind(it.kind)
                .push_bind(&it.tags)
                .push_bind(&it.description)
                .push_bind(it.needs_owner_approval);
        });
        sql.build().persistent(false).execute(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}

pub async fn search(
    db: &PgPool,
    asked: &SearchCatalogRequest,
    page: &Page<String>,
) -> Result<(Vec<CatalogItem>, String)> {
    let query = sqlx::query_as(
        "SELECT item_id, kind, tags, description, needs_owner_approval FROM ingest.catalog
         WHERE item_id > $1 AND $2 IN (0, kind) AND NOT EXISTS (
             SELECT FROM unnest($3::text[]) word
             WHERE strpos(lower(concat_ws(' ', item_id COLLATE \"default\", array_to_string(tags, ' '), description)), lower(word)) = 0
         ) ORDER BY item_id LIMIT $4",
    );
    let query = query
        .bind(page.after.as_deref().unwrap_or_default())
        .bind(asked.kind)
        .bind(Vec::from_iter(asked.query().split_whitespace()));
    let mut rows: Vec<Row> = query.bind(page.limit()).fetch_all(db).await?;
    let next = page.finish(&mut rows, |row| row.0.clone());
    Ok((rows.into_iter().map(item).collect(), next))
}

pub async fn tags(db: &PgPool, ids: &[String]) -> Result<Vec<(String, Vec<String>)>> {
    Ok(
        sqlx::query_as("SELECT item_id, tags FROM ingest.catalog WHERE item_id = ANY($1)")
            .bind(ids)
            .fetch_all(db)
            .await?,
    )
}

/// The items that the agent has never had, or has only removed, with the verdicts that each earned across the fleet.
pub async fn open_to(db: &PgPool, agent: Uuid) -> Result<Vec<(CatalogItem, FleetVerdicts)>> {
    use muster_proto::{
        ingest::v1::ItemStatus::Removed,
        rules::v1::Verdict::{PendingRemoval, Permanent, Promising},
    };
    let query = sqlx::query_as::<_, (String, i32, Vec<String>, String, bool, i64, i64, i64)>(
        "SELECT item_id, kind, tags, description, needs_owner_approval, earned.* FROM ingest.catalog c, LATERAL (
             SELECT count(*) FILTER (WHERE verdict = $3), count(*) FILTER (WHERE verdict = $4), count(*) FILTER (WHERE verdict = $5)
             FROM ingest.item_choices WHERE item_id = c.item_id AND verdict IN ($3, $4, $5)
         ) earned
         WHERE NOT EXISTS (SELECT FROM ingest.item_choices WHERE agent_id = $1 AND item_id = c.item_id AND status <> $2)",
    );
    let query = [Permanent, Promising, PendingRemoval]
        .into_iter()
        .fold(query.bind(agent).bind(i32::from(Removed)), |query, it| {
            query.bind(i32::from(it))
        });
    let rows = query.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|(a, b, c, d, e, permanent, promising, removal)| {
            (
                item((a, b, c, d, e)),
                FleetVerdicts {
                    permanent,
                    promising,
                    removal,
                },
            )
        })
        .collect())
}
