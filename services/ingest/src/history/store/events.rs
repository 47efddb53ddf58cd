//! Reads an agent's history in pieces of bounded size.

use muster_common::{Error, Result, paging::MAX_PAGE_BYTES};
use muster_proto::rules::v1::Event;
use prost::Message;
use sqlx::PgPool;
use uuid::Uuid;

pub const BATCH: i64 = 1000;

/// The events that follow position `after`, oldest first: at least one, and none past position `last`.
pub async fn after(db: &PgPool, agent: Uuid, after: i64, last: i64) -> Result<Vec<Event>> {
    let bodies: Vec<Vec<u8>> = sqlx::query_scalar(
        "SELECT body FROM (
             SELECT position, body, sum(length(body)) OVER (ORDER BY position) - length(body) AS bytes_before
             FROM ingest.events WHERE agent_id = $1 AND position > $2 AND position <= $3
         ) sized WHERE bytes_before < $4 ORDER BY position",
    )
    .bind(agent)
    .bind(after)
    .bind(last.min(after + BATCH))
    .bind(MAX_PAGE_BYTES as i64)
    .fetch_all(db)
    .await?;
    if bodies.is_empty() {
        return Err(Error::not_found(
            "the agent was deleted while its history was being read",
        ));
    }
    bodies
        .iter()
        .map(|body| Ok(Event::decode(&body[..])?))
        .collect()
}

/// Shows `visit` each of the history's first `count` events.
pub async fn replay(
    db: &PgPool,
    agent: Uuid,
    count: i64,
    mut visit: impl FnMut(Event),
) -> Result<()> {
    let mut done = 0;
    while done < count {
        let events = after(db, agent, done, count).await?;
        done += events.len() as i64;
        events.into_iter().for_each(&mut visit);
    }
    Ok(())
}

pub struct Submission {
    pub position: i64,
    pub check_in: i64,
    pub event: Event,
}

/// Some of the submissions that precede position `before`, newest first. None when there are no more.
pub async fn submissions_before(db: &PgPool, agent: Uuid, before: i64) -> Result<Vec<Submission>> {
    let rows: Vec<(i64, i64, Vec<u8>)> = sqlx::query_as(
        "SELECT position, check_in, body FROM ingest.events
         WHERE agent_id = $1 AND position < $2 AND check_in IS NOT NULL ORDER BY position DESC LIMIT 128",
    )
    .bind(agent)
    .bind(before)
    .fetch_all(db)
    .await?;
    let decode = |(position, check_in, body): (_, _, Vec<u8>)| {
        Ok(Submission {
            position,
            check_in,
            event: Event::decode(&body[..])?,
        })
    };
    rows.into_iter().map(decode).collect()
}
