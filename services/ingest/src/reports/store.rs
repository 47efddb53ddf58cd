//! The SQL of the stored series. Each version of the rulebook has its own.

use muster_common::{Result, storage::batch::column};
use muster_proto::{ingest::v1::Point, rules::v1::Goals};
use muster_rulebook::{Cached, VERSION, series::Builder};
use prost::Message;
use sqlx::PgPool;

use super::{
    chunks::{Chunk, PointRange},
    outline::Outline,
};
use crate::ids::AgentId;

/// The stored form of a chunk's points.
#[derive(Message)]
struct StoredPoints {
    #[prost(message, repeated, tag = "1")]
    points: Vec<Point>,
}

/// Returns the agent's outline. One that cannot be read is deleted, and so starts again.
pub async fn outline(db: &PgPool, agent: AgentId) -> Result<Outline> {
    let row = sqlx::query!(
        "SELECT events, builder, goals
         FROM ingest.series_outlines
         WHERE agent_id = $1 AND rulebook_version = $2",
        agent.as_uuid(),
        VERSION,
    )
    .fetch_optional(db)
    .await?;
    let Some(row) = row else {
        return Ok(Outline::of_no_events());
    };

    if let Some(builder) = Builder::from_bytes(&row.builder)
        && let Ok(goals) = Goals::decode(row.goals.as_slice())
    {
        return Ok(Outline {
            event_count: row.events,
            builder,
            goals,
        });
    }

    delete(db, agent).await?;
    Ok(Outline::of_no_events())
}

/// Deletes the agent's outline with its chunks.
pub async fn delete(db: &PgPool, agent: AgentId) -> Result<()> {
    sqlx::query!(
        "DELETE FROM ingest.series_outlines WHERE agent_id = $1 AND rulebook_version = $2",
        agent.as_uuid(),
        VERSION,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes what older rulebooks stored of the agent's series.
pub async fn delete_outdated(db: &PgPool, agent: AgentId) -> Result<()> {
    sqlx::query!(
        "DELETE FROM ingest.series_outlines WHERE agent_id = $1 AND rulebook_version < $2",
        agent.as_uuid(),
        VERSION,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Saves an outline that has grown from `earlier_event_count` events, with its new chunks.
///
/// Returns false, and saves nothing, if another replica was first or the agent is gone.
pub async fn save(
    db: &PgPool,
    agent: AgentId,
    earlier_event_count: i64,
    outline: &Outline,
    chunks: &[Chunk],
) -> Result<bool> {
    let saved = sqlx::query_scalar!(
        r#"WITH saved AS (
               INSERT INTO ingest.series_outlines
                   (agent_id, rulebook_version, events, builder, goals)
               SELECT id, $2, $4, $5, $6
               FROM ingest.agents
               WHERE id = $1
               FOR KEY SHARE
               ON CONFLICT (agent_id, rulebook_version) DO UPDATE
               SET events = excluded.events,
                   builder = excluded.builder,
                   goals = excluded.goals
               WHERE series_outlines.events = $3
               RETURNING agent_id, rulebook_version
           ), chunks AS (
               INSERT INTO ingest.series_chunks
                   (agent_id, rulebook_version, series, last_point, points)
               SELECT agent_id, rulebook_version, series, last_point, points
               FROM saved,
                    unnest($7::text[], $8::bigint[], $9::bytea[])
                        AS new (series, last_point, points)
           )
           SELECT EXISTS (TABLE saved) AS "saved!""#,
        agent.as_uuid(),
        VERSION,
        earlier_event_count,
        outline.event_count,
        outline.builder.to_bytes(),
        outline.goals.encode_to_vec(),
        &column(chunks, |chunk| chunk.series.as_str()) as &[&str],
        &column(chunks, |chunk| chunk.last_point),
        &column(chunks, encode_points),
    )
    .fetch_one(db)
    .await?;
    Ok(saved)
}

fn encode_points(chunk: &Chunk) -> Vec<u8> {
    let points = chunk.points.clone();
    StoredPoints { points }.encode_to_vec()
}

/// Returns the chunks that end within one of `ranges`.
pub async fn chunks(db: &PgPool, agent: AgentId, ranges: &[PointRange]) -> Result<Vec<Chunk>> {
    if ranges.is_empty() {
        return Ok(Vec::new());
    }

    // With its own ORDER BY, the subquery stays one scan of the index for each range.
    let rows = sqlx::query!(
        r#"SELECT wanted.series AS "series!", last_point, points
           FROM unnest($3::text[], $4::bigint[], $5::bigint[]) AS wanted (series, after, last)
           CROSS JOIN LATERAL (
               SELECT last_point, points
               FROM ingest.series_chunks
               WHERE agent_id = $1
                 AND rulebook_version = $2
                 AND series = wanted.series
                 AND last_point > wanted.after
                 AND last_point <= wanted.last
               ORDER BY last_point
           ) AS chunk"#,
        agent.as_uuid(),
        VERSION,
        &column(ranges, |range| range.series.as_str()) as &[&str],
        &column(ranges, |range| range.after),
        &column(ranges, |range| range.last),
    )
    .fetch_all(db)
    .await?;

    rows.into_iter()
        .map(|row| {
            Ok(Chunk {
                series: row.series,
                last_point: row.last_point,
                points: StoredPoints::decode(row.points.as_slice())?.points,
            })
        })
        .collect()
}
