//! The fleet as its owners read it: worst first, and what waits for them.

use muster_common::{Error, Result, paging::Page};
use muster_proto::{
    ingest::v1::{Agent, InboxEntry},
    rules::v1::{Health, Verdict},
};
use uuid::Uuid;

use crate::history::merge as merged;
use crate::{Ingest, agents::store as agents};

pub const WORST_FIRST: [Health; 6] = [
    Health::AtRisk,
    Health::NoSignal,
    Health::Stalled,
    Health::NeedsAttention,
    Health::Recovering,
    Health::OnTrack,
];

impl Ingest {
    /// One state after another, each from its index. A token is a state's place and the last agent's id.
    pub(crate) async fn worst_first(
        &self,
        filter: agents::Filter<'_>,
        size: i32,
        token: &str,
    ) -> Result<(Vec<Agent>, String)> {
        let page = Page::<String>::new(size, token)?;
        let parse = |token: &String| {
            token
                .split_once(' ')
                .and_then(|(place, id)| place.parse::<usize>().ok().zip(id.parse::<Uuid>().ok()))
        };
        let start = page.after.as_ref().map_or(Some((0, Uuid::nil())), parse);
        let (first, after) = start
            .ok_or_else(|| Error::invalid("page_token", "is not a next_page_token of this list"))?;
        let mut found = Vec::new();
        for (place, health) in WORST_FIRST.into_iter().enumerate().skip(first) {
            if found.len() <= page.size && filter.health.is_none_or(|only| only == health) {
                let part = Page {
                    size: page.size + 1 - found.len(),
                    after: (place == first).then_some(after),
                };
                let (agents, _) = agents::list(
                    &self.db,
                    &agents::Filter {
                        health: Some(health),
                        ..filter
                    },
                    &part,
                )
                .await?;
                found.extend(agents.into_iter().map(|agent| (place, agent)));
            }
        }
        let next = page.finish(&mut found, |(place, agent)| {
            format!("{place} {}", agent.agent_id)
        });
        Ok((found.into_iter().map(|(_, agent)| agent).collect(), next))
    }

    pub(crate) async fn inbox_entry(&self, agent: Agent) -> Result<InboxEntry> {
        let state = self
            .states
            .load(agent.agent_id.parse().map_err(Error::internal)?, None)
            .await?;
        let mut assessment = self.assessor.refresh(&state).await?;
        assessment
            .verdicts
            .retain(|item| item.verdict() == Verdict::PendingRemoval && !item.removal_confirmed);
        let mut open_asks = Vec::new();
        if assessment.open_asks > 0 {
            let recent = merged::list(
                &self.db,
                &state,
                &Page {
                    size: 200,
                    after: None,
                },
            )
            .await?
            .check_ins;
            open_asks = recent
                .into_iter()
                .find_map(|check_in| check_in.blocks?.owner_blockers)
                .unwrap_or_default()
                .open_asks;
        }
        Ok(InboxEntry {
            agent_id: agent.agent_id,
            name: agent.name,
            removals: assessment.verdicts,
            open_ask_count: assessment.open_asks,
            open_asks,
        })
    }
}
