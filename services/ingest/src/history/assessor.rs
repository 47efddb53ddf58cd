//! Gets assessments from the rules service, sending it only the events that the stored summary lacks.

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_common::{Error, Result, client::Peer, paging::MAX_PAGE_BYTES};
use muster_proto::{
    rules::v1::{Assessment, Event, Step, Verdict},
    time::{datetime, timestamp},
};
use prost::Message;
use sqlx::PgPool;
use tonic::Code;
use uuid::Uuid;

use crate::{
    history::changes as notices, history::rules::Rules, history::store::events,
    history::store::states, history::store::states::AgentState, history::store::states::StateStore,
    history::store::states::StoredAssessment,
};

/// How long an older rulebook leaves a newer one's work alone. After that, the newer one was rolled back.
const ROLLOUT: TimeDelta = TimeDelta::hours(1);

pub struct Assessor {
    db: PgPool,
    states: StateStore,
    rules: Rules,
}

impl Assessor {
    pub fn new(db: PgPool, states: StateStore, rules: Peer) -> Self {
        Assessor {
            db,
            states,
            rules: Rules::new(rules),
        }
    }

    /// Assesses the stored history followed by `new`. Returns what to keep of it, unless a newer rulebook's must stay.
    pub async fn assess(
        &self,
        state: &AgentState,
        new: &[Event],
        now: DateTime<Utc>,
    ) -> Result<(Assessment, Option<StoredAssessment>)> {
        let total = state.events + new.len() as i64;
        let (mut summary, mut done) = (state.summary.clone(), state.summary_events);
        let mut restarts = 0..3;
        let (rulebook_version, reply) = loop {
            let events = match usize::try_from(done - state.events) {
                Ok(sent) => first_batch(&new[sent..]).to_vec(),
                Err(_) => events::after(&self.db, state.agent_id, done, state.events).await?,
            };
            done += events.len() as i64;
            let (version, reply) = self
                .rules
                .advance(Step {
                    summary,
                    events,
                    now: (done == total).then(|| timestamp(now)),
                })
                .await?;
            if reply.summary.is_empty() {
                restarts.next().ok_or_else(|| {
                    Error::unavailable("rules", "its replicas run different rulebooks")
                })?;
                done = 0;
            } else if done == total {
                break (version, reply);
            }
            summary = reply.summary;
        };

        let assessment = reply
            .assessment
            .ok_or_else(|| Error::internal("rules sent no assessment"))?;
        let superseded =
            state.rulebook_version > rulebook_version && state.assessed_at > Some(now - ROLLOUT);
        let pending = assessment
            .verdicts
            .iter()
            .filter(|item| item.verdict() == Verdict::PendingRemoval);
        let standing = (!superseded).then(|| StoredAssessment {
            summary: reply.summary,
            rulebook_version,
            assessed_at: now,
            health: assessment.health,
            health_reason: assessment.health_reason.clone(),
            removals_to_confirm: pending.filter(|item| !item.removal_confirmed).count() as i32,
            holds_until: assessment.holds_until.map(datetime),
            open_asks: assessment.open_asks,
            verdicts: notices::verdicts(&assessment),
            changes: notices::changes(state, &assessment),
        });
        Ok((assessment, standing))
    }

    /// Assesses the stored history as of now, and brings the fleet list up to date if it was not.
    pub async fn refresh(&self, state: &AgentState) -> Result<Assessment> {
        // Another replica's clock may be ahead of ours.
        let now = muster_common::now().max(state.assessed_at.unwrap_or_default());
        let (assessment, standing) = self.assess(state, &[], now).await?;
        let due = state.reassess_at.is_some_and(|due| due <= now);
        let changed = |standing: &StoredAssessment| due || standing.summary != state.summary;
        if let Some(standing) = standing.filter(changed) {
            states::save_standing(&self.db, state, &standing).await?;
        }
        Ok(assessment)
    }

    /// Refreshes several agents. Only an outage stops it: one agent's trouble must not hold up the others.
    pub async fn refresh_all(&self, agents: Vec<Uuid>) -> Result<()> {
        let refresh = async |agent| self.refresh(&self.states.load(agent, None).await?).await;
        let unless_outage = |agent| async move {
            match refresh(agent).await {
                Err(error) if error.code == Code::Unavailable => Err(error),
                _ => Ok(()),
            }
        };
        stream::iter(agents)
            .map(Ok)
            .try_for_each_concurrent(4, unless_outage)
            .await
    }

    pub async fn rulebook_version(&self) -> Result<i32> {
        Ok(self.rules.advance(Step::default()).await?.0)
    }
}

fn first_batch(events: &[Event]) -> &[Event] {
    let mut bytes = 0;
    let fits = |event: &&Event| {
        let before = bytes;
        bytes += event.encoded_len();
        before < MAX_PAGE_BYTES
    };
    &events[..events
        .iter()
        .take(events::BATCH as usize)
        .take_while(fits)
        .count()]
}
