//! The fleet as its owners read it: each agent's health, worst first, and what waits for a person.

use std::{fmt, str::FromStr, time::Duration};

use muster_common::{Result, ids::ActorId, paging::Page};
use muster_proto::{
    ingest::v1::{Agent, HealthCount, InboxEntry},
    rules::v1::{Health, OpenAsk},
};
use sqlx::PgPool;
use tokio::time::timeout;

use super::store::{self, AgentFilter, AgentRow};
use crate::{
    history::{
        assessor::Assessor,
        reader::HistoryReader,
        state::{AgentState, awaits_confirmation},
        store::due,
    },
    ids::AgentId,
    listing::Listing,
};

const WORST_FIRST: [Health; 6] = [
    Health::AtRisk,
    Health::NoSignal,
    Health::Stalled,
    Health::NeedsAttention,
    Health::Recovering,
    Health::OnTrack,
];

/// How many agents with expired health one read reassesses. The rest show as `health_stale`.
const CATCH_UP_AGENTS: i64 = 200;
/// How long a read spends on them.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(2);

/// How many of an agent's latest check-ins are searched for its open asks.
const OPEN_ASKS_LOOKBACK: usize = 200;

pub struct Fleet {
    db: PgPool,
    reader: HistoryReader,
    assessor: Assessor,
}

impl Fleet {
    pub fn new(db: PgPool, reader: HistoryReader, assessor: Assessor) -> Self {
        Fleet {
            db,
            reader,
            assessor,
        }
    }

    /// Returns one agent, after trying to reassess it if its health has expired.
    pub async fn get(&self, id: AgentId) -> Result<Agent> {
        let agent = Agent::from(store::get(&self.db, id).await?);
        if !agent.health_stale {
            return Ok(agent);
        }

        self.try_to_reassess(vec![id]).await;
        Ok(store::get(&self.db, id).await?.into())
    }

    /// Tries to reassess a bounded number of the agents whose health has expired.
    pub async fn catch_up(&self) -> Result<()> {
        let agents = due::list(&self.db, CATCH_UP_AGENTS).await?;
        self.try_to_reassess(agents).await;
        Ok(())
    }

    /// The last known health is worth showing while the rules service is away, so a failure here
    /// does not fail the read.
    async fn try_to_reassess(&self, agents: Vec<AgentId>) {
        let _ = timeout(CATCH_UP_TIMEOUT, self.assessor.refresh_all(agents)).await;
    }

    /// Lists agents, oldest first.
    pub async fn list(
        &self,
        filter: AgentFilter<'_>,
        page: &Page<AgentId>,
    ) -> Result<Listing<Agent>> {
        Ok(store::list(&self.db, filter, page).await?.map(Agent::from))
    }

    /// Lists agents one health after another, so that each part is read from an index.
    pub async fn list_worst_first(
        &self,
        filter: AgentFilter<'_>,
        page: &Page<WorstFirstKey>,
    ) -> Result<Listing<Agent>> {
        let first_rank = page.after.map_or(0, |key| key.rank);
        let mut found: Vec<(WorstFirstKey, AgentRow)> = Vec::new();

        for (rank, health) in WORST_FIRST.into_iter().enumerate().skip(first_rank) {
            // One agent more than the page holds shows that there is a next page.
            if found.len() > page.size {
                break;
            }
            if filter.health.is_some_and(|wanted| wanted != health) {
                continue;
            }

            let part_filter = AgentFilter {
                health: Some(health),
                ..filter
            };
            let part = Page {
                size: page.size + 1 - found.len(),
                after: match page.after {
                    Some(key) if key.rank == rank => Some(key.agent),
                    _ => None,
                },
            };
            for row in store::list(&self.db, part_filter, &part).await?.items {
                let agent = row.id;
                found.push((WorstFirstKey { rank, agent }, row));
            }
        }

        Ok(Listing::new(page, found, |(key, _)| *key).map(|(_, row)| row.into()))
    }

    /// Counts the agents in each health, worst first. With a registrar, only its agents count.
    pub async fn count_by_health(&self, registrar: Option<ActorId>) -> Result<Vec<HealthCount>> {
        let stored = store::count_by_health(&self.db, registrar).await?;

        let counts = WORST_FIRST.into_iter().map(i32::from).map(|health| {
            let found = stored.iter().find(|counted| counted.health == health);
            HealthCount {
                health,
                count: found.map_or(0, |counted| counted.count),
            }
        });
        Ok(counts.collect())
    }

    /// Lists the agents that wait for a person, with what each waits for.
    pub async fn inbox(&self, page: &Page<AgentId>) -> Result<Listing<InboxEntry>> {
        let filter = AgentFilter {
            waiting_for_a_person: true,
            ..AgentFilter::default()
        };
        let agents = store::list(&self.db, filter, page).await?;

        let mut entries = Vec::new();
        for agent in agents.items {
            entries.push(self.inbox_entry(agent).await?);
        }
        Ok(Listing {
            items: entries,
            next_page_token: agents.next_page_token,
        })
    }

    async fn inbox_entry(&self, agent: AgentRow) -> Result<InboxEntry> {
        let state = self.reader.state(agent.id).await?;
        let assessment = self.assessor.refresh(&state).await?;

        let mut removals = assessment.verdicts;
        removals.retain(awaits_confirmation);

        let open_asks = if assessment.open_asks > 0 {
            self.open_asks(&state).await?
        } else {
            Vec::new()
        };

        Ok(InboxEntry {
            agent_id: agent.id.to_string(),
            name: agent.name,
            removals,
            open_ask_count: assessment.open_asks,
            open_asks,
        })
    }

    /// The asks listed in the latest check-in that reported on blockers.
    async fn open_asks(&self, state: &AgentState) -> Result<Vec<OpenAsk>> {
        let latest = Page {
            size: OPEN_ASKS_LOOKBACK,
            after: None,
        };
        let check_ins = self.reader.check_ins(state, &latest).await?;

        let blockers = check_ins
            .items
            .into_iter()
            .find_map(|check_in| check_in.blocks?.owner_blockers);
        Ok(blockers.unwrap_or_default().open_asks)
    }
}

/// An agent's place in the worst-first order, which is what a page token of that list holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorstFirstKey {
    /// The index of the agent's health in [`WORST_FIRST`].
    rank: usize,
    agent: AgentId,
}

impl fmt::Display for WorstFirstKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.rank, self.agent)
    }
}

impl FromStr for WorstFirstKey {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (rank, agent) = text.split_once(' ').ok_or(())?;
        Ok(WorstFirstKey {
            rank: rank.parse().map_err(|_| ())?,
            agent: agent.parse().map_err(|_| ())?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGENT: &str = "0195f3a2-7c00-7000-8000-000000000001";

    #[test]
    fn a_worst_first_key_is_a_rank_and_an_id() {
        let key = WorstFirstKey {
            rank: 2,
            agent: AGENT.parse().unwrap(),
        };
        let text = format!("2 {AGENT}");

        assert_eq!(key.to_string(), text);
        assert_eq!(text.parse(), Ok(key));
    }

    #[test]
    fn the_key_of_another_list_is_refused() {
        for text in [AGENT, "2", "2 nonsense", &format!("-1 {AGENT}")] {
            assert_eq!(text.parse::<WorstFirstKey>(), Err(()), "{text}");
        }
    }
}
