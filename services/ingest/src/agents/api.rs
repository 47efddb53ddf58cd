//! The handlers of `AgentService`.

use std::sync::Arc;

use muster_common::{
    Error, Result,
    auth::{Actor, KeyCache, Role},
    grpc::call::{Reply, accept, with_http_status},
    ids::ActorId,
    paging::Page,
    storage::db,
};
use muster_proto::{
    ingest::v1::{
        DeleteAgentRequest, DeleteAgentResponse, GetAgentRequest, GetAgentResponse,
        GetInboxRequest, GetInboxResponse, ListAgentsRequest, ListAgentsResponse,
        RegisterAgentRequest, RegisterAgentResponse, RotateAgentKeyRequest, RotateAgentKeyResponse,
        SetCadenceRequest, SetCadenceResponse, UpdateAgentRequest, UpdateAgentResponse,
        agent_service_server::AgentService,
    },
    rules::v1::Health,
};
use sqlx::PgPool;
use tonic::{Code, Request, Response};

use super::{
    access::Access,
    fleet::Fleet,
    store::{self, AgentFilter},
};
use crate::{
    history::{reader::HistoryReader, store::states},
    ids::AgentId,
    keys::{
        issuing::{self, Rotation},
        store::NewActor,
    },
    settings::Registration,
    turns::Turns,
};

/// The roles that may register an agent while registration is closed, and that are recorded as the
/// registrar of the agents that they register.
const REGISTRAR_ROLES: [Role; 3] = [Role::Admin, Role::Person, Role::Platform];

/// The status of a registration that created nothing.
const HTTP_OK: u16 = 200;

pub struct AgentApi {
    pub db: PgPool,
    pub access: Access,
    pub reader: HistoryReader,
    pub fleet: Fleet,
    /// The cache of this process's gate, which is told of revocations.
    pub key_cache: KeyCache,
    /// Changes to one actor take turns, so that those that wait for a lock hold one connection.
    pub actor_changes: Arc<Turns<ActorId>>,
    pub registration: Registration,
}

#[tonic::async_trait]
impl AgentService for AgentApi {
    async fn register_agent(
        &self,
        request: Request<RegisterAgentRequest>,
    ) -> Reply<RegisterAgentResponse> {
        let call = accept(request)?;
        if self.registration == Registration::Closed {
            let why = "registration is closed: it takes an admin's, person's or platform's key";
            call.caller.require(&REGISTRAR_ROLES, why)?;
        }
        let registrar = match call.caller.actor {
            Some(actor) if REGISTRAR_ROLES.contains(&actor.role) => Some(actor.id),
            _ => None,
        };

        let reply = self.register(&call.message, registrar).await?;
        let status = reply.existing.then_some(HTTP_OK);
        Ok(with_http_status(reply, status))
    }

    async fn list_agents(&self, request: Request<ListAgentsRequest>) -> Reply<ListAgentsResponse> {
        let call = accept(request)?;
        let request = &call.message;
        let filter = filter_for(&call.actor()?, request);

        self.fleet.catch_up().await?;

        let agents = if request.worst_first {
            let page = Page::new(request.page_size, &request.page_token)?;
            self.fleet.list_worst_first(filter, &page).await?
        } else {
            let page = Page::new(request.page_size, &request.page_token)?;
            self.fleet.list(filter, &page).await?
        };
        let counts = if request.with_counts {
            self.fleet.count_by_health(filter.registrar).await?
        } else {
            Vec::new()
        };

        Ok(Response::new(ListAgentsResponse {
            agents: agents.items,
            next_page_token: agents.next_page_token,
            counts,
        }))
    }

    async fn get_inbox(&self, request: Request<GetInboxRequest>) -> Reply<GetInboxResponse> {
        let request = accept(request)?.message;
        let page = Page::new(request.page_size, &request.page_token)?;

        let entries = self.fleet.inbox(&page).await?;
        Ok(Response::new(GetInboxResponse {
            entries: entries.items,
            next_page_token: entries.next_page_token,
        }))
    }

    async fn get_agent(&self, request: Request<GetAgentRequest>) -> Reply<GetAgentResponse> {
        let call = accept(request)?;
        let agent = self.access.authorize(&call, &call.message.agent_id).await?;

        Ok(Response::new(GetAgentResponse {
            agent: Some(self.fleet.get(agent).await?),
        }))
    }

    async fn update_agent(
        &self,
        request: Request<UpdateAgentRequest>,
    ) -> Reply<UpdateAgentResponse> {
        let call = accept(request)?;
        let agent = self.access.authorize(&call, &call.message.agent_id).await?;

        let _turn = self.actor_changes.take(agent.into()).await;
        store::update(&self.db, agent, &call.message).await?;
        Ok(Response::new(UpdateAgentResponse {
            agent: Some(self.fleet.get(agent).await?),
        }))
    }

    async fn set_cadence(&self, request: Request<SetCadenceRequest>) -> Reply<SetCadenceResponse> {
        let call = accept(request)?;
        let agent = self.access.authorize(&call, &call.message.agent_id).await?;

        let _turn = self.actor_changes.take(agent.into()).await;
        store::set_cadence(&self.db, agent, call.message.cadence()).await?;
        Ok(Response::new(SetCadenceResponse {
            agent: Some(self.fleet.get(agent).await?),
        }))
    }

    async fn delete_agent(
        &self,
        request: Request<DeleteAgentRequest>,
    ) -> Reply<DeleteAgentResponse> {
        let call = accept(request)?;
        let agent = self.access.authorize(&call, &call.message.agent_id).await?;

        if call.message.confirm.parse() != Ok(agent) {
            return Err(Error::invalid("confirm", "must be the id of the agent to delete").into());
        }
        if call.actor()?.role == Role::Agent {
            self.check_may_delete_itself(agent).await?;
        }

        let _turn = self.actor_changes.take(agent.into()).await;
        let key_hashes = store::delete(&self.db, agent).await?;
        self.key_cache.forget(key_hashes);
        Ok(Response::new(DeleteAgentResponse {}))
    }

    async fn rotate_agent_key(
        &self,
        request: Request<RotateAgentKeyRequest>,
    ) -> Reply<RotateAgentKeyResponse> {
        let call = accept(request)?;
        let agent = self.access.authorize(&call, &call.message.agent_id).await?;

        // This fails unless the id is an agent's, and not just any actor's.
        store::registrar(&self.db, agent).await?;

        let rotation = Rotation {
            holder: agent.into(),
            caller: call.actor()?,
            overlap_seconds: call.message.overlap_seconds,
        };
        let _turn = self.actor_changes.take(agent.into()).await;
        let key = issuing::rotate(&self.db, &self.key_cache, &rotation).await?;
        Ok(Response::new(RotateAgentKeyResponse {
            agent_id: agent.to_string(),
            key: Some(key),
        }))
    }
}

impl AgentApi {
    /// Creates an agent with its key and an empty history. If the registrar has used the request's
    /// `external_id` before, it gets that agent instead, and no key.
    async fn register(
        &self,
        request: &RegisterAgentRequest,
        registrar: Option<ActorId>,
    ) -> Result<RegisterAgentResponse> {
        let mut tx = db::begin(&self.db).await?;

        let new_id = AgentId::generate();
        let actor = NewActor {
            id: new_id.into(),
            role: Role::Agent,
            name: request.name.trim(),
            git_emails: &request.git_emails,
        };
        let key = issuing::create_actor(&mut tx, &actor).await?;

        let stored_id = store::insert_or_find(&mut tx, new_id, registrar, request).await?;
        if stored_id != new_id {
            tx.rollback().await?;
            return Ok(RegisterAgentResponse {
                agent_id: stored_id.to_string(),
                key: None,
                existing: true,
            });
        }

        states::insert(&mut tx, new_id).await?;
        tx.commit().await?;
        Ok(RegisterAgentResponse {
            agent_id: new_id.to_string(),
            key: Some(key),
            existing: false,
        })
    }

    async fn check_may_delete_itself(&self, agent: AgentId) -> Result<()> {
        let ledger = self.reader.current_ledger(agent).await?;
        if ledger.has_mismatch() {
            return Err(Error::new(
                Code::FailedPrecondition,
                "mismatch_not_cleared",
                "an agent with an uncleared mismatch cannot delete itself; \
                 put the task right, or ask an admin",
            ));
        }
        Ok(())
    }
}

/// The agents that a request asks for. A platform sees only those that it registered.
fn filter_for<'a>(caller: &Actor, request: &'a ListAgentsRequest) -> AgentFilter<'a> {
    AgentFilter {
        waiting_for_a_person: false,
        registrar: (caller.role == Role::Platform).then_some(caller.id),
        health: match request.health() {
            Health::Unspecified => None,
            health => Some(health),
        },
        query: match request.query().trim() {
            "" => None,
            query => Some(query),
        },
    }
}
