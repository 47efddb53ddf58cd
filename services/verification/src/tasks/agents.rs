//! Works out which agent a request names, and whether the caller may name it.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
    client::Peer,
    ids::ActorId,
};
use tonic::Code;

use crate::tasks::errors::not_an_agent;

/// Stands for the caller's own id.
pub const ME: &str = "me";

/// Who takes or claims a task.
#[derive(Clone, Copy)]
pub struct Claimant {
    pub agent_id: ActorId,
    /// The agent itself, or the platform that acts for it.
    pub caller_id: ActorId,
}

/// The caller if it is an agent, and otherwise the agent that it names.
pub async fn claimant(ingest: &Peer, caller: &Actor, named: Option<&str>) -> Result<Claimant> {
    let agent_id = if caller.role == Role::Agent {
        let names_itself = named.is_none_or(|id| id == ME || id.parse() == Ok(caller.id));
        if !names_itself {
            let message = "an agent's key is for that agent alone; leave out agent_id";
            return Err(Error::forbidden(message));
        }
        caller.id
    } else {
        let Some(named) = named else {
            let problem = "is required: name the agent that the platform acts for";
            return Err(Error::invalid("agent_id", problem));
        };
        resolve(ingest, caller, "agent_id", named).await?
    };

    Ok(Claimant {
        agent_id,
        caller_id: caller.id,
    })
}

/// Checks that the id in `field` is an agent's. A platform may name only its own agents.
pub async fn resolve(ingest: &Peer, caller: &Actor, field: &str, id: &str) -> Result<ActorId> {
    let id = id.parse().map_err(|_| not_an_agent(field))?;
    let named = match ingest.describe(id).await {
        Ok(named) => named,
        Err(error) if error.code == Code::NotFound => return Err(not_an_agent(field)),
        Err(error) => return Err(error),
    };

    if named.role() != Role::Agent {
        return Err(not_an_agent(field));
    }
    if caller.role == Role::Platform && named.registrar_id != Some(caller.id.to_string()) {
        let message = "a platform's key is for the agents that it registered";
        return Err(Error::forbidden(message));
    }
    Ok(id)
}
