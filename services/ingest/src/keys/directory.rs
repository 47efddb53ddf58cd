//! Says whose a key is.

use muster_common::{
    Result,
    auth::{self, Actor, KeyDirectory, KeyHash, Role},
    batch::Batcher,
    ids::{ActorId, KeyId},
};
use secrecy::ExposeSecret;
use sqlx::PgPool;
use uuid::Uuid;

use crate::Settings;

/// The holders of the keys that live in the settings alone. Changing the setting is what replaces such a key.
const CONFIGURED: [(&str, Actor); 2] = [
    (
        "MUSTER_ADMIN_KEY",
        Actor {
            id: ActorId::from_uuid(Uuid::nil()),
            role: Role::Admin,
            key_id: KeyId::from_uuid(Uuid::nil()),
        },
    ),
    (
        "MUSTER_RUNNER_KEY",
        Actor {
            id: ActorId::from_uuid(Uuid::from_u128(1)),
            role: Role::Runner,
            key_id: KeyId::from_uuid(Uuid::from_u128(1)),
        },
    ),
];

/// The setting that holds this actor's key, if one does, and the actor's role.
pub fn configured(actor: Uuid) -> Option<(&'static str, Role)> {
    CONFIGURED
        .iter()
        .find(|(_, holder)| holder.id.as_uuid() == actor)
        .map(|(setting, holder)| (*setting, holder.role))
}

pub struct Directory {
    stored: Batcher<KeyHash, Option<Actor>>,
    /// In the order of [`CONFIGURED`].
    configured: [Option<KeyHash>; 2],
}

impl Directory {
    pub fn new(db: PgPool, settings: &Settings) -> Self {
        let keys = [Some(&settings.admin_key), settings.runner_key.as_ref()];
        let stored = Batcher::on(&db, (), |db, (), hashes| {
            Box::pin(crate::keys::store::holders(db, hashes))
        });
        Directory {
            stored,
            configured: keys.map(|key| key.map(|key| auth::hash(key.expose_secret()))),
        }
    }
}

#[tonic::async_trait]
impl KeyDirectory for Directory {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>> {
        match self.configured.iter().position(|key| *key == Some(hash)) {
            Some(index) => Ok(Some(CONFIGURED[index].1)),
            None => self.stored.call(hash).await,
        }
    }
}
