//! `AgentService`.

use std::time::Duration;

use muster_common::{
    Error, Result,
    auth::Role,
    grpc::call::{Reply, accept, with_http_status},
    paging::Page,
};
use muster_proto::{
    ingest::v1::{agent_service_server::AgentService, *},
    rules::v1::Health,
};
use tokio::time::timeout;
use tonic::{Code, Request, Response};
use uuid::Uuid;

use super::fleet::WORST_FIRST;
use crate::{Ingest, Registration, agents::store as agents, history::store::due};

/// How much a read does of the sweeper's work. What is left shows as `health_stale`.
const CATCH_UP_AGENTS: i64 = 200;
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

#[tonic::async_trait]
impl AgentService for Ingest {
    async fn register_agent(
        &self,
        request: Request<RegisterAgentRequest>,
    ) -> Reply<RegisterAgentResponse> {
        let call = accept(request)?;
        let roles = [Role::Admin, Role::Person, Role::Platform];
        if self.registration == Registration::Closed {
            call.caller.require(
                &roles,
                "registration is closed: it takes an admin's, person's or platform's key",
            )?;
        }
        let registrar = call
            .caller
            .actor
            .filter(|actor| roles.contains(&actor.role));
        let (agent, key) = agents::register(
            &self.db,
            &call.message,
            registrar.map(|actor| actor.id.as_uuid()),
        )
        .await?;
        let existing = key.is_none();
        Ok(with_http_status(
            RegisterAgentResponse {
                agent_id: agent.to_string(),
                key,
                existing,
            },
            existing.then_some(200),
        ))
    }

    async fn list_agents(&self, request: Request<ListAgentsRequest>) -> Reply<ListAgentsResponse> {
        let call = accept(request)?;
        let (caller, asked) = (call.actor()?, &call.message);
        let filter = agents::Filter {
            waiting_for_a_person: false,
            registrar: (caller.role == Role::Platform).then_some(caller.id.as_uuid()),
            health: Some(asked.health()).filter(|health| *health != Health::Unspecified),
            query: asked
                .query
                .as_deref()
                .map(str::trim)
                .filter(|query| !query.is_empty()),
        };
        self.catch_up(due::list(&self.db, CATCH_UP_AGENTS).await?)
            .await;
        let (agents, next_page_token) = match asked.worst_first {
            true => {
                self.worst_first(filter, asked.page_size, &asked.page_token)
                    .await?
            }
            false => {
                agents::list(
                    &self.db,
                    &filter,
                    &Page::new(asked.page_size, &asked.page_token)?,
                )
                .await?
            }
        };
        let mut counts = Vec::new();
        if asked.with_counts {
            let found = agents::counts(&self.db, filter.registrar).await?;
            counts = WORST_FIRST
                .map(i32::from)
                .map(|health| HealthCount {
                    health,
                    count: found.get(&health).copied().unwrap_or(0),
                })
                .into();
        }
        Ok(Response::new(ListAgentsResponse {
            agents,
            next_page_token,
            counts,
        }))
    }

    async fn get_inbox(&self, request: Request<GetInboxRequest>) -> Reply<GetInboxResponse> {
        let (asked, filter) = (
            accept(request)?.message,
            agents::Filter {
                waiting_for_a_person: true,
                ..Default::default()
            },
        );
        let (agents, next_page_token) = agents::list(
            &self.db,
            &filter,
            &Page::new(asked.page_size, &asked.page_token)?,
        )
        .await?;
        let mut entries = Vec::new();
        for agent in agents {
            entries.push(self.inbox_entry(agent).await?);
        }
        Ok(Response::new(GetInboxResponse {
            entries,
            next_page_token,
        }))
    }

    async fn get_agent(&self, request: Request<GetAgentRequest>) -> Reply<GetAgentResponse> {
        let (agent, _) = self.about_agent(request, |asked| &asked.agent_id).await?;
        Ok(Response::new(GetAgentResponse {
            agent: Some(self.agent_now(agent).await?),
        }))
    }

    async fn update_agent(
        &self,
        request: Request<UpdateAgentRequest>,
    ) -> Reply<UpdateAgentResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        agents::update(&self.db, agent, &call.message).await?;
        Ok(Response::new(UpdateAgentResponse {
            agent: Some(self.agent_now(agent).await?),
        }))
    }

    async fn delete_agent(
        &self,
        request: Request<DeleteAgentRequest>,
    ) -> Reply<DeleteAgentResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        if call.message.confirm.parse() != Ok(agent) {
            return Err(Error::invalid("confirm", "must be the id of the agent to delete").into());
        }
        if call.actor()?.role == Role::Agent
            && self
                .ledger(&self.states.load(agent, None).await?)
                .await?
                .has_mismatch()
        {
            let message = "an agent with an uncleared mismatch cannot delete itself; put the task right, or ask an admin";
            return Err(
                Error::new(Code::FailedPrecondition, "mismatch_not_cleared", message).into(),
            );
        }
        self.keys.forget(agents::delete(&self.db, agent).await?);
        Ok(Response::new(DeleteAgentResponse {}))
    }

    async fn rotate_agent_key(
        &self,
        request: Request<RotateAgentKeyRequest>,
    ) -> Reply<RotateAgentKeyResponse> {
        let (agent, call) = self.about_agent(request, |asked| &asked.agent_id).await?;
        // The id must be an agent's, not just any actor's.
        agents::registrar(&self.db, agent).await?;
        let key = self
            .rotate(agent, &call.actor()?, call.message.overlap_seconds)
            .await?;
        Ok(Response::new(RotateAgentKeyResponse {
            agent_id: agent.to_string(),
            key: Some(key),
        }))
    }
}

impl Ingest {
    async fn agent_now(&self, id: Uuid) -> Result<Agent> {
        let agent = agents::get(&self.db, id).await?;
        if !agent.health_stale {
            return Ok(agent);
        }
        self.catch_up(vec![id]).await;
        agents::get(&self.db, id).await
    }

    /// The last known health is worth showing when the rules are away, so a failure here fails nothing.
    async fn catch_up(&self, agents: Vec<Uuid>) {
        let _ = timeout(CATCH_UP_TIME, self.assessor.refresh_all(agents)).await;
    }
}
