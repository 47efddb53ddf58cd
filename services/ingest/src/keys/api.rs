//! The handlers of `KeyService`.

use std::sync::Arc;

use muster_common::{
    Error, Result,
    auth::{KeyCache, KeyDirectory, KeyHash, Role},
    grpc::call::{Reply, accept},
    ids::{ActorId, KeyId},
    paging::Page,
    storage::db,
};
use muster_proto::ingest::v1::{
    AuthenticateRequest, AuthenticateResponse, CreateKeyRequest, CreateKeyResponse,
    DescribeActorRequest, DescribeActorResponse, ListKeysRequest, ListKeysResponse,
    RevokeKeyRequest, RevokeKeyResponse, RotateKeyRequest, RotateKeyResponse,
    key_service_server::KeyService,
};
use sqlx::PgPool;
use tonic::{Code, Request, Response};

use super::{
    directory::{ConfiguredActor, Directory},
    issuing::{self, Rotation},
    store::{self, KeyFilter, NewActor},
};
use crate::{errors::no_such_actor, turns::Turns};

pub struct KeyApi {
    pub db: PgPool,
    pub directory: Arc<Directory>,
    /// The cache of this process's gate, which is told of revocations.
    pub key_cache: KeyCache,
    /// Changes to one actor take turns, so that those that wait for a lock hold one connection.
    pub actor_changes: Arc<Turns<ActorId>>,
}

#[tonic::async_trait]
impl KeyService for KeyApi {
    async fn create_key(&self, request: Request<CreateKeyRequest>) -> Reply<CreateKeyResponse> {
        let request = accept(request)?.message;
        if request.role() == Role::Agent {
            let problem = "cannot be agent: an agent gets its key from POST /api/v1/agents";
            return Err(Error::invalid("role", problem).into());
        }

        let actor = NewActor {
            id: ActorId::generate(),
            role: request.role(),
            name: request.name.trim(),
            git_emails: &request.git_emails,
        };
        let mut tx = db::begin(&self.db).await?;
        let key = issuing::create_actor(&mut tx, &actor).await?;
        tx.commit().await.map_err(Error::from)?;

        Ok(Response::new(CreateKeyResponse {
            actor_id: actor.id.to_string(),
            key: Some(key),
        }))
    }

    async fn list_keys(&self, request: Request<ListKeysRequest>) -> Reply<ListKeysResponse> {
        let request = accept(request)?.message;
        let filter = KeyFilter {
            actor: request
                .actor_id
                .as_deref()
                .map(parse_actor_id)
                .transpose()?,
            role: match request.role() {
                Role::Unspecified => None,
                role => Some(role),
            },
            include_revoked: request.include_revoked,
        };
        let page = Page::new(request.page_size, &request.page_token)?;

        let keys = store::list(&self.db, &filter, &page).await?;
        Ok(Response::new(ListKeysResponse {
            keys: keys.items,
            next_page_token: keys.next_page_token,
        }))
    }

    async fn revoke_key(&self, request: Request<RevokeKeyRequest>) -> Reply<RevokeKeyResponse> {
        let request = accept(request)?.message;
        let key: KeyId = request.key_id.parse().map_err(|_| no_such_key())?;

        let hash = store::revoke(&self.db, key)
            .await?
            .ok_or_else(no_such_key)?;
        self.key_cache.forget([hash]);
        Ok(Response::new(RevokeKeyResponse {}))
    }

    async fn rotate_key(&self, request: Request<RotateKeyRequest>) -> Reply<RotateKeyResponse> {
        let call = accept(request)?;
        let caller = call.actor()?;
        let holder = match &call.message.actor_id {
            Some(id) => parse_actor_id(id)?,
            None => caller.id,
        };

        if holder != caller.id && caller.role != Role::Admin {
            return Err(Error::forbidden("only an admin may replace someone else's key").into());
        }
        if let Some(ConfiguredActor { setting, .. }) = ConfiguredActor::find(holder) {
            let message = format!("this key is {setting}; change that setting to replace it");
            return Err(Error::new(Code::FailedPrecondition, "key_is_a_setting", message).into());
        }

        let rotation = Rotation {
            holder,
            caller,
            overlap_seconds: call.message.overlap_seconds,
        };
        let _turn = self.actor_changes.take(holder).await;
        let key = issuing::rotate(&self.db, &self.key_cache, &rotation).await?;
        Ok(Response::new(RotateKeyResponse {
            actor_id: holder.to_string(),
            key: Some(key),
        }))
    }

    async fn authenticate(
        &self,
        request: Request<AuthenticateRequest>,
    ) -> Reply<AuthenticateResponse> {
        let request = accept(request)?.message;
        let hash = KeyHash::try_from(request.key_hash)
            .map_err(|_| Error::invalid("key_hash", "must be 32 bytes"))?;

        // The answer never comes from our own cache. The caller has one too, and the two delays
        // before a revocation takes effect would add up.
        let reply = match self.directory.find(hash).await? {
            Some(actor) => AuthenticateResponse {
                actor_id: actor.id.to_string(),
                role: actor.role.into(),
                key_id: actor.key_id.to_string(),
            },
            None => AuthenticateResponse::default(),
        };
        Ok(Response::new(reply))
    }

    async fn describe_actor(
        &self,
        request: Request<DescribeActorRequest>,
    ) -> Reply<DescribeActorResponse> {
        let request = accept(request)?.message;
        let actor = parse_actor_id(&request.actor_id)?;

        if let Some(configured) = ConfiguredActor::find(actor) {
            return Ok(Response::new(DescribeActorResponse {
                role: configured.actor.role.into(),
                ..DescribeActorResponse::default()
            }));
        }

        let description = store::describe(&self.db, actor).await?;
        Ok(Response::new(description.ok_or_else(no_such_actor)?))
    }
}

fn parse_actor_id(text: &str) -> Result<ActorId> {
    text.parse()
        .map_err(|_| Error::invalid("actor_id", "is not an actor's id"))
}

fn no_such_key() -> Error {
    Error::not_found("there is no such key")
}
