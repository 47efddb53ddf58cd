//! Keys, and whose they are.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use muster_proto::ingest::v1::{
    AuthenticateRequest, DescribeActorRequest, DescribeActorResponse,
    key_service_client::KeyServiceClient,
};
pub use muster_proto::options::v1::Role;
use sha2::{Digest, Sha256};

use crate::{
    Error, Result,
    client::Peer,
    ids::{ActorId, KeyId},
};

pub type KeyHash = [u8; 32];

/// Keys are long and random, so a fast hash is enough to make a stolen table useless.
pub fn hash(key: &str) -> KeyHash {
    Sha256::digest(key).into()
}

/// 256 random bits after a prefix that tells people and secret scanners what they have found.
pub fn generate(prefix: &str) -> String {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 32]>()))
}

/// A role as JSON and the database spell it.
pub fn role_name(role: Role) -> String {
    role.as_str_name()
        .trim_start_matches("ROLE_")
        .to_lowercase()
}

/// The holder of a valid key.
#[derive(Clone, Copy, Debug)]
pub struct Actor {
    pub id: ActorId,
    pub role: Role,
    pub key_id: KeyId,
}

/// Ingest answers from its tables. Every other service asks ingest.
#[tonic::async_trait]
pub trait KeyDirectory: Send + Sync {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>>;
}

#[tonic::async_trait]
impl KeyDirectory for Peer {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>> {
        let request = self.request(
            AuthenticateRequest {
                key_hash: hash.into(),
            },
            Duration::from_secs(5),
        );
        let reply = KeyServiceClient::new(self.channel())
            .authenticate(request)
            .await;
        let found = reply.map_err(|status| self.failure(&status))?.into_inner();
        if found.actor_id.is_empty() {
            return Ok(None);
        }
        Ok(Some(Actor {
            id: found.actor_id.parse().map_err(Error::internal)?,
            role: found.role(),
            key_id: found.key_id.parse().map_err(Error::internal)?,
        }))
    }
}

impl Peer {
    /// Asks ingest about an actor.
    pub async fn describe(&self, actor: ActorId) -> Result<DescribeActorResponse> {
        let request = self.request(
            DescribeActorRequest {
                actor_id: actor.to_string(),
            },
            Duration::from_secs(5),
        );
        let reply = KeyServiceClient::new(self.channel())
            .describe_actor(request)
            .await;
        Ok(reply.map_err(|status| self.failure(&status))?.into_inner())
    }
}

/// Remembers valid keys briefly, so that most requests need no lookup.
#[derive(Clone, Default)]
pub struct KeyCache(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    keys: HashMap<KeyHash, (Actor, Instant)>,
    /// Those that have expired are dropped when there are this many.
    prune_at: usize,
}

impl KeyCache {
    /// Under the five seconds within which a revoked key must stop working.
    const TRUSTED_FOR: Duration = Duration::from_secs(4);

    pub async fn find(&self, hash: KeyHash, directory: &dyn KeyDirectory) -> Result<Option<Actor>> {
        // Age counts from before the lookup, so a slow answer does not extend a revoked key's life.
        let asked = Instant::now();
        let is_fresh = |since: &Instant| asked - *since < Self::TRUSTED_FOR;
        if let Some((actor, _)) = self
            .known()
            .keys
            .get(&hash)
            .filter(|(_, since)| is_fresh(since))
        {
            return Ok(Some(*actor));
        }
        let found = directory.find(hash).await?;
        if let Some(actor) = found {
            let mut known = self.known();
            if known.keys.len() >= known.prune_at {
                known.keys.retain(|_, (_, since)| is_fresh(since));
                known.prune_at = 1000 + known.keys.len() * 3 / 2;
            }
            known.keys.insert(hash, (actor, asked));
        }
        Ok(found)
    }

    /// Makes a revocation take effect at once in this process.
    pub fn forget(&self, hashes: impl IntoIterator<Item = KeyHash>) {
        hashes
            .into_iter()
            .for_each(|hash| _ = self.known().keys.remove(&hash));
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
