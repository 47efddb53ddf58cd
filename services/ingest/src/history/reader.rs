//! Reads an agent's state and history.

use muster_common::{Result, paging::Page};
use muster_proto::{ingest::v1::MergedCheckIn, rules::v1::Event};
use muster_rulebook::{Cached, Ledger};
use sqlx::PgPool;

use super::{
    merge::CheckInPage,
    state::AgentState,
    store::{events, states::StateStore},
};
use crate::{ids::AgentId, listing::Listing};

/// A method that takes a state reads the history only as far as it went when that was loaded.
#[derive(Clone)]
pub struct HistoryReader {
    db: PgPool,
    states: StateStore,
}

impl HistoryReader {
    pub fn new(db: PgPool, states: StateStore) -> Self {
        HistoryReader { db, states }
    }

    pub async fn state(&self, agent: AgentId) -> Result<AgentState> {
        self.states.load(agent, None).await
    }

    /// Returns the stored ledger, or one rebuilt from the history if another version wrote that.
    pub async fn ledger(&self, state: &AgentState) -> Result<Ledger> {
        if let Some(ledger) = Ledger::from_bytes(&state.ledger) {
            return Ok(ledger);
        }

        let mut ledger = Ledger::default();
        let record = |event: Event| {
            ledger.record(&(&event).into());
        };
        self.replay(state, record).await?;
        Ok(ledger)
    }

    /// Loads the agent's state, and returns its ledger.
    pub async fn current_ledger(&self, agent: AgentId) -> Result<Ledger> {
        let state = self.state(agent).await?;
        self.ledger(&state).await
    }

    /// Shows `visit` each event of the history, oldest first.
    async fn replay(&self, state: &AgentState, mut visit: impl FnMut(Event)) -> Result<()> {
        let mut position = 0;
        while position < state.event_count {
            let batch = self.events_after(state, position).await?;
            position += batch.len() as i64;

            for event in batch {
                visit(event);
            }
        }
        Ok(())
    }

    /// Returns a batch of the events that follow `position`, which is before the history's end.
    pub async fn events_after(&self, state: &AgentState, position: i64) -> Result<Vec<Event>> {
        events::after(&self.db, state.agent_id, position, state.event_count).await
    }

    /// Lists events, oldest first. A page's token is the position of its last event.
    pub async fn events(&self, state: &AgentState, page: &Page<u32>) -> Result<Listing<Event>> {
        let start = i64::from(page.after.unwrap_or(0));

        let items = if start < state.event_count {
            let last = state.event_count.min(start + page.size as i64);
            events::after(&self.db, state.agent_id, start, last).await?
        } else {
            Vec::new()
        };

        let end = start + items.len() as i64;
        let next_page_token = if end < state.event_count {
            Page::token(&end)
        } else {
            String::new()
        };
        Ok(Listing {
            items,
            next_page_token,
        })
    }

    /// Lists check-ins, newest first, each merged from its submissions.
    ///
    /// A page holds only whole check-ins. Its token is the position of its oldest submission.
    pub async fn check_ins(
        &self,
        state: &AgentState,
        page: &Page<i64>,
    ) -> Result<Listing<MergedCheckIn>> {
        let mut merged = CheckInPage::new(state.agent_id, page.size);
        let mut position = page.after.unwrap_or(state.event_count + 1);

        loop {
            let batch = events::submissions_before(&self.db, state.agent_id, position).await?;
            if batch.is_empty() {
                return Ok(Listing {
                    items: merged.into_check_ins(),
                    next_page_token: String::new(),
                });
            }

            for submission in batch {
                if !merged.has_room_for(&submission) {
                    return Ok(Listing {
                        items: merged.into_check_ins(),
                        next_page_token: Page::token(&position),
                    });
                }
                position = submission.position;
                merged.add(submission);
            }
        }
    }
}
