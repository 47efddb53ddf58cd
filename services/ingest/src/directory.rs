//! Says whose a key is.

use muster_common::{
    Result,
    auth::{self, Actor, KeyDirectory, KeyHash, Role},
    settings::Secret,
};
use sqlx::PgPool;
use uuid::Uuid;

use crate::store;

/// The holder of `MUSTER_ADMIN_KEY`. That key lives in the settings alone, so changing them is what replaces it.
pub const CONFIGURED_ADMIN: Actor = Actor { id: Uuid::nil(), role: Role::Admin, key_id: Uuid::nil() };

pub struct Directory {
    db: PgPool,
    admin_key: KeyHash,
}

impl Directory {
    pub fn new(db: PgPool, admin_key: &Secret) -> Self {
        Directory { db, admin_key: auth::hash(admin_key.expose()) }
    }
}

#[tonic::async_trait]
impl KeyDirectory for Directory {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>> {
        if hash == self.admin_key { Ok(Some(CONFIGURED_ADMIN)) } else { store::keys::holder(&self.db, hash).await }
    }
}
