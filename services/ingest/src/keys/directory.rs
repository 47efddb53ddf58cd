//! Finds the holder of a key, in the settings or in the database.

use muster_common::{
    Result,
    auth::{self, Actor, KeyDirectory, KeyHash, Role},
    batch::Batcher,
    ids::{ActorId, KeyId},
};
use secrecy::ExposeSecret;
use sqlx::PgPool;
use uuid::Uuid;

use super::store;
use crate::settings::Settings;

/// An actor whose key lives in a setting alone. Changing the setting is what replaces the key.
pub struct ConfiguredActor {
    pub setting: &'static str,
    pub actor: Actor,
}

const ADMIN: ConfiguredActor = ConfiguredActor {
    setting: "MUSTER_ADMIN_KEY",
    actor: Actor {
        id: ActorId::from_uuid(Uuid::nil()),
        role: Role::Admin,
        key_id: KeyId::from_uuid(Uuid::nil()),
    },
};

const RUNNER: ConfiguredActor = ConfiguredActor {
    setting: "MUSTER_RUNNER_KEY",
    actor: Actor {
        id: ActorId::from_uuid(Uuid::from_u128(1)),
        role: Role::Runner,
        key_id: KeyId::from_uuid(Uuid::from_u128(1)),
    },
};

impl ConfiguredActor {
    pub fn find(id: ActorId) -> Option<Self> {
        [ADMIN, RUNNER]
            .into_iter()
            .find(|configured| configured.actor.id == id)
    }
}

pub struct Directory {
    admin_key: KeyHash,
    runner_key: Option<KeyHash>,
    stored_keys: Batcher<KeyHash, Option<Actor>>,
}

impl Directory {
    pub fn new(db: &PgPool, settings: &Settings) -> Self {
        Directory {
            admin_key: auth::hash(settings.admin_key.expose_secret()),
            runner_key: settings
                .runner_key
                .as_ref()
                .map(|key| auth::hash(key.expose_secret())),
            stored_keys: Batcher::on(db, (), |connection, (), hashes| {
                Box::pin(store::holders(connection, hashes))
            }),
        }
    }
}

#[tonic::async_trait]
impl KeyDirectory for Directory {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>> {
        if hash == self.admin_key {
            Ok(Some(ADMIN.actor))
        } else if Some(hash) == self.runner_key {
            Ok(Some(RUNNER.actor))
        } else {
            self.stored_keys.call(hash).await
        }
    }
}
