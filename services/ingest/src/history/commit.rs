//! Commits a change to an agent's state, together with all else that must change with it.

use std::slice;

use muster_common::{Result, storage::db};
use muster_proto::{ingest::v1::Cadence, rules::v1::Event};
use sqlx::{PgConnection, PgPool};

use super::{
    changes::Changes,
    state::{AgentState, StoredAssessment},
    store::{
        append::{Append, append_all},
        citable, item_choices,
        states::{self, StateStore},
    },
};
use crate::{
    ids::TaskId,
    webhooks::queue::{self, TimedNotice},
};

/// An append that is ready to be committed.
pub struct PendingAppend<'a> {
    pub append: Append,
    /// The state that it was worked out from.
    pub state: &'a AgentState,
    /// The events that it holds in encoded form.
    pub events: &'a [Event],
    /// The tasks that attest a release in its check-in.
    pub release_tasks: &'a [TaskId],
}

impl PendingAppend<'_> {
    /// Whether the statement that appends does all there is to do, as it does for most check-ins.
    fn fits_one_statement(&self) -> bool {
        let has_changes = self
            .append
            .changes()
            .is_some_and(|changes| !changes.is_empty());
        let queues_webhooks = has_changes && self.state.has_webhooks;
        let is_one_plain_event = matches!(self.events, [event] if event.items.is_none());

        is_one_plain_event && !queues_webhooks && self.release_tasks.is_empty()
    }
}

/// Commits an append. Returns false, and writes nothing, if the state is locked or has changed
/// since it was read.
///
/// An append that fits one statement shares that with other agents'. Any other gets a transaction.
pub async fn append(db: &PgPool, states: &StateStore, pending: PendingAppend<'_>) -> Result<bool> {
    if pending.fits_one_statement() {
        return states.append(pending.append).await;
    }

    let PendingAppend {
        append,
        state,
        events,
        release_tasks,
    } = pending;

    let mut tx = db::begin(db).await?;
    let written = append_all(&mut tx, slice::from_ref(&append)).await? == [true];

    if written {
        item_choices::save(&mut tx, state.agent_id, events).await?;

        if !release_tasks.is_empty() {
            let check_in_number = append.events.last().and_then(|event| event.check_in_number);
            citable::mark_releases_attested(&mut tx, release_tasks, check_in_number).await?;
        }
        if let Some(changes) = append.changes() {
            record_changes(&mut tx, state, changes, events).await?;
        }
    }

    tx.commit().await?;
    Ok(written)
}

/// Commits an assessment that comes with no new event. It writes nothing if the state is locked, or
/// if the history has grown or another assessment has been stored since `state` was read.
pub async fn assessment(
    db: &PgPool,
    state: &AgentState,
    assessment: &StoredAssessment,
) -> Result<()> {
    let mut tx = db::begin(db).await?;

    let written = states::save_assessment(&mut tx, state, assessment).await?;
    if written {
        record_changes(&mut tx, state, &assessment.changes, &[]).await?;
    }

    Ok(tx.commit().await?)
}

/// Saves the new verdicts, which recommendations count, and queues the changes for webhooks.
async fn record_changes(
    tx: &mut PgConnection,
    state: &AgentState,
    changes: &Changes,
    events: &[Event],
) -> Result<()> {
    if !changes.verdicts.is_empty() {
        item_choices::save_verdicts(tx, state.agent_id, &changes.verdicts).await?;
    }
    if changes.is_empty() || !state.has_webhooks {
        return Ok(());
    }

    let agent = sqlx::query!(
        "SELECT name, cadence FROM ingest.actors JOIN ingest.agents USING (id) WHERE id = $1",
        state.agent_id.as_uuid(),
    )
    .fetch_one(&mut *tx)
    .await?;
    let cadence = Cadence::try_from(agent.cadence).unwrap_or_default();

    let announced = changes.worth_announcing(cadence, events);
    let notices = announced.to_notices(state.agent_id, &agent.name)?;

    let at = muster_common::now();
    let timed: Vec<_> = notices
        .iter()
        .map(|notice| TimedNotice { notice, at })
        .collect();
    queue::enqueue(tx, &timed).await
}
