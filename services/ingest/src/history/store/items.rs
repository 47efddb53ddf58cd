//! The last thing that an agent did with each item, including those that it no longer uses.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use muster_common::{Result, paging::Page};
use muster_proto::{
    ingest::v1::{Item, ItemStatus},
    rules::v1::{Event, ItemAction},
    time::{datetime, timestamp},
};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

pub async fn record(tx: &mut PgConnection, agent: Uuid, events: &[Event]) -> Result<()> {
    let mut last = BTreeMap::new();
    for (event, update) in events
        .iter()
        .filter_map(|event| Some((event, event.items.as_ref()?)))
    {
        let status = match update.action() {
            ItemAction::Unspecified | ItemAction::Adopt => ItemStatus::Adopted,
            ItemAction::Remove => ItemStatus::Removed,
            ItemAction::Decline => ItemStatus::Declined,
            ItemAction::NotRelevant => ItemStatus::NotRelevant,
        };
        let choice = (
            i32::from(status),
            (
                update.reason.as_deref(),
                datetime(event.at.unwrap_or_default()),
            ),
        );
        last.extend(update.item_ids.iter().map(|id| (id.as_str(), choice)));
    }
    if last.is_empty() {
        return Ok(());
    }
    let (ids, (statuses, (reasons, times))): (Vec<_>, (Vec<_>, (Vec<_>, Vec<_>))) =
        last.into_iter().unzip();
    sqlx::query(
        "INSERT INTO ingest.item_choices (agent_id, item_id, status, reason, at)
         SELECT $1, * FROM unnest($2::text[], $3::integer[], $4::text[], $5::timestamptz[])
         ON CONFLICT (agent_id, item_id) DO UPDATE SET status = excluded.status, at = excluded.at,
             reason = coalesce(excluded.reason, CASE WHEN item_choices.status = excluded.status THEN item_choices.reason END)",
    )
    .bind(agent)
    .bind(ids)
    .bind(statuses)
    .bind(reasons)
    .bind(times)
    .execute(tx)
    .await?;
    Ok(())
}

pub async fn list(
    db: &PgPool,
    agent: Uuid,
    status: ItemStatus,
    page: &Page<String>,
) -> Result<(Vec<Item>, String)> {
    let mut rows: Vec<(String, Option<String>, DateTime<Utc>)> = sqlx::query_as(
        "SELECT item_id, reason, at FROM ingest.item_choices WHERE agent_id = $1 AND status = $2 AND item_id > $3
         ORDER BY item_id LIMIT $4",
    )
    .bind(agent)
    .bind(i32::from(status))
    .bind(page.after.as_deref().unwrap_or_default())
    .bind(page.limit())
    .fetch_all(db)
    .await?;
    let next = page.finish(&mut rows, |row| row.0.clone());
    let items = rows.into_iter().map(|(item_id, reason, at)| Item {
        item_id,
        status: status.into(),
        reason,
        since: Some(timestamp(at)),
        ..Item::default()
    });
    Ok((items.collect(), next))
}

pub async fn set_verdicts(
    tx: &mut PgConnection,
    agent: Uuid,
    (ids, verdicts): (Vec<String>, Vec<i32>),
) -> Result<()> {
    if !ids.is_empty() {
        let sql = "UPDATE ingest.item_choices c SET verdict = new.verdict FROM unnest($2::text[], $3::integer[]) AS new (id, verdict)
                   WHERE agent_id = $1 AND item_id = new.id";
        sqlx::query(sql)
            .bind(agent)
            .bind(ids)
            .bind(verdicts)
            .execute(tx)
            .await?;
    }
    Ok(())
}
