//! Which agent a caller may act on. The gate has checked the role already.

use muster_common::{
    Error, Result,
    auth::Role,
    grpc::call::{Call, accept},
};
use muster_proto::validate::Validate;
use tonic::Request;
use uuid::Uuid;

use crate::Ingest;

impl Ingest {
    /// Accepts a request about one agent, and resolves that agent.
    pub(crate) async fn about_agent<T: Validate>(
        &self,
        request: Request<T>,
        agent_id: impl Fn(&T) -> &String,
    ) -> Result<(Uuid, Call<T>)> {
        let call = accept(request)?;
        let (actor, named) = (call.actor()?, agent_id(&call.message));
        let id = named.parse::<Uuid>().ok();
        let agent = match actor.role {
            Role::Agent if named == "me" || id == Some(actor.id.as_uuid()) => actor.id.as_uuid(),
            // The same answer whether or not the other agent exists.
            Role::Agent => {
                return Err(Error::forbidden(
                    "an agent's key is for that agent alone; use `me` as the id",
                ));
            }
            _ if named == "me" => {
                return Err(Error::invalid(
                    "agent_id",
                    "can be `me` only with an agent's key",
                ));
            }
            _ => id.ok_or_else(no_such_agent)?,
        };
        if actor.role == Role::Platform
            && crate::agents::store::registrar(&self.db, agent).await? != Some(actor.id.as_uuid())
        {
            return Err(Error::forbidden(
                "a platform's key is for the agents that it registered",
            ));
        }
        Ok((agent, call))
    }
}

pub fn no_such_agent() -> Error {
    Error::not_found("there is no such agent")
}
