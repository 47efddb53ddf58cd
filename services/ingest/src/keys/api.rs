//! `KeyService`.

use muster_common::{
    Error, Result,
    auth::{Actor, KeyDirectory, Role},
    grpc::call::{Reply, accept},
    paging::Page,
};
use muster_proto::ingest::v1::{key_service_server::KeyService, *};
use tonic::{Code, Request, Response};
use uuid::Uuid;

use crate::{Ingest, keys::directory::configured, keys::store as keys};

#[tonic::async_trait]
impl KeyService for Ingest {
    async fn create_key(&self, request: Request<CreateKeyRequest>) -> Reply<CreateKeyResponse> {
        let new = accept(request)?.message;
        if new.role() == Role::Agent {
            return Err(Error::invalid(
                "role",
                "cannot be agent: an agent gets its key from POST /api/v1/agents",
            )
            .into());
        }
        let (actor, key) =
            keys::create(&self.db, new.role(), new.name.trim(), &new.git_emails).await?;
        Ok(Response::new(CreateKeyResponse {
            actor_id: actor.to_string(),
            key: Some(key),
        }))
    }

    async fn list_keys(&self, request: Request<ListKeysRequest>) -> Reply<ListKeysResponse> {
        let asked = accept(request)?.message;
        let filter = keys::Filter {
            actor: asked.actor_id.as_deref().map(actor_id).transpose()?,
            role: Some(asked.role()).filter(|role| *role != Role::Unspecified),
            include_revoked: asked.include_revoked,
        };
        let (keys, next_page_token) = keys::list(
            &self.db,
            &filter,
            &Page::new(asked.page_size, &asked.page_token)?,
        )
        .await?;
        Ok(Response::new(ListKeysResponse {
            keys,
            next_page_token,
        }))
    }

    async fn revoke_key(&self, request: Request<RevokeKeyRequest>) -> Reply<RevokeKeyResponse> {
        let no_such_key = || Error::not_found("there is no such key");
        let id = accept(request)?
            .message
            .key_id
            .parse()
            .map_err(|_| no_such_key())?;
        self.keys
            .forget([keys::revoke(&self.db, id).await?.ok_or_else(no_such_key)?]);
        Ok(Response::new(RevokeKeyResponse {}))
    }

    async fn rotate_key(&self, request: Request<RotateKeyRequest>) -> Reply<RotateKeyResponse> {
        let call = accept(request)?;
        let caller = call.actor()?;
        let actor = call
            .message
            .actor_id
            .as_deref()
            .map_or(Ok(caller.id.as_uuid()), actor_id)?;
        if actor != caller.id.as_uuid() && caller.role != Role::Admin {
            return Err(Error::forbidden("only an admin may replace someone else's key").into());
        }
        if let Some((setting, _)) = configured(actor) {
            let message = format!("this key is {setting}; change that setting to replace it");
            return Err(Error::new(Code::FailedPrecondition, "key_is_a_setting", message).into());
        }
        let key = self
            .rotate(actor, &caller, call.message.overlap_seconds)
            .await?;
        Ok(Response::new(RotateKeyResponse {
            actor_id: actor.to_string(),
            key: Some(key),
        }))
    }

    async fn authenticate(
        &self,
        request: Request<AuthenticateRequest>,
    ) -> Reply<AuthenticateResponse> {
        let hash = accept(request)?
            .message
            .key_hash
            .try_into()
            .map_err(|_| Error::invalid("key_hash", "must be 32 bytes"))?;
        // Never from our own cache: the caller has one, and the two delays would add up.
        let found = self
            .directory
            .find(hash)
            .await?
            .map(|actor| AuthenticateResponse {
                actor_id: actor.id.to_string(),
                role: actor.role.into(),
                key_id: actor.key_id.to_string(),
            });
        Ok(Response::new(found.unwrap_or_default()))
    }

    async fn describe_actor(
        &self,
        request: Request<DescribeActorRequest>,
    ) -> Reply<DescribeActorResponse> {
        let actor = actor_id(&accept(request)?.message.actor_id)?;
        let found = match configured(actor) {
            Some((_, role)) => Some(DescribeActorResponse {
                role: role.into(),
                ..DescribeActorResponse::default()
            }),
            None => keys::describe(&self.db, actor).await?,
        };
        Ok(Response::new(found.ok_or_else(|| {
            Error::not_found("there is no such actor")
        })?))
    }
}

impl Ingest {
    pub(crate) async fn rotate(
        &self,
        actor: Uuid,
        by: &Actor,
        overlap_seconds: i32,
    ) -> Result<IssuedKey> {
        let (key, earlier) = keys::rotate(&self.db, actor, by, overlap_seconds).await?;
        self.keys.forget(earlier);
        Ok(key)
    }
}

fn actor_id(text: &str) -> Result<Uuid> {
    text.parse()
        .map_err(|_| Error::invalid("actor_id", "is not an actor's id"))
}
