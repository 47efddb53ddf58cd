//! Keys, and whose they are.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use http::HeaderMap;
use muster_proto::ingest::v1::{
    AuthenticateRequest, DescribeActorRequest, DescribeActorResponse,
    key_service_client::KeyServiceClient,
};
pub use muster_proto::options::v1::Role;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use crate::{
    client::Peer,
    error::{Error, Result},
    ids::{ActorId, KeyId},
};

/// How long ingest may take to say whose a key is, or to describe an actor.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

pub type KeyHash = [u8; 32];

/// Keys are long and random, so a fast hash is enough to make a stolen table useless.
pub fn hash(key: &str) -> KeyHash {
    Sha256::digest(key).into()
}

/// The hash of the key in a header. Comparing hashes takes a time that says nothing about the key.
pub fn bearer_hash(headers: &HeaderMap, name: &str) -> Option<KeyHash> {
    let value = headers.get(name)?.to_str().ok()?;
    let (scheme, key) = value.trim().split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(hash(key.trim()))
}

/// A new key: 256 random bits, after a prefix that tells people and secret scanners what it is.
pub fn generate(prefix: &str) -> String {
    let random: [u8; 32] = rand::random();
    format!("{prefix}_{}", hex::encode(random))
}

/// A role as JSON and the database spell it.
pub fn role_name(role: Role) -> String {
    let name = match role {
        Role::Unspecified => "unspecified",
        Role::Agent => "agent",
        Role::Platform => "platform",
        Role::Person => "person",
        Role::Runner => "runner",
        Role::Judge => "judge",
        Role::Admin => "admin",
    };
    name.to_owned()
}

/// The holder of a valid key.
#[derive(Clone, Copy, Debug)]
pub struct Actor {
    pub id: ActorId,
    pub role: Role,
    pub key_id: KeyId,
}

/// Finds the holder of a key. Ingest answers from its tables, and every other service asks ingest.
#[tonic::async_trait]
pub trait KeyDirectory: Send + Sync {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>>;
}

#[tonic::async_trait]
impl KeyDirectory for Peer {
    async fn find(&self, hash: KeyHash) -> Result<Option<Actor>> {
        let message = AuthenticateRequest {
            key_hash: hash.into(),
        };
        let holder = KeyServiceClient::new(self.channel())
            .authenticate(self.request(message, LOOKUP_TIMEOUT))
            .await
            .map_err(|status| self.failure(&status))?
            .into_inner();

        if holder.actor_id.is_empty() {
            return Ok(None);
        }
        Ok(Some(Actor {
            id: holder.actor_id.parse().map_err(Error::internal)?,
            role: holder.role(),
            key_id: holder.key_id.parse().map_err(Error::internal)?,
        }))
    }
}

impl Peer {
    /// Asks ingest about an actor.
    pub async fn describe(&self, actor: ActorId) -> Result<DescribeActorResponse> {
        let message = DescribeActorRequest {
            actor_id: actor.to_string(),
        };
        let reply = KeyServiceClient::new(self.channel())
            .describe_actor(self.request(message, LOOKUP_TIMEOUT))
            .await
            .map_err(|status| self.failure(&status))?;
        Ok(reply.into_inner())
    }
}

/// Remembers valid keys briefly, so that most requests need no lookup.
///
/// This is a plain map and not a `moka` cache. In a large fleet nearly every check-in brings a key
/// that has expired, so the cache is written about as often as it is read, and `moka` pays for its
/// eviction order on each write. Entries here need no such order: all last the same few seconds.
#[derive(Clone, Default)]
pub struct KeyCache(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    by_hash: HashMap<KeyHash, Entry>,
    /// Expired entries are dropped when there are this many in all.
    prune_at: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    actor: Actor,
    expires_at: Instant,
}

impl KeyCache {
    /// Under the five seconds within which a revoked key must stop working.
    const TIME_TO_LIVE: Duration = Duration::from_secs(4);

    /// The fewest entries that are added between one pruning and the next.
    const MIN_GROWTH: usize = 1000;

    pub async fn find(&self, hash: KeyHash, directory: &dyn KeyDirectory) -> Result<Option<Actor>> {
        let now = Instant::now();
        if let Some(entry) = self.entries().by_hash.get(&hash)
            && now < entry.expires_at
        {
            return Ok(Some(entry.actor));
        }

        let Some(actor) = directory.find(hash).await? else {
            return Ok(None);
        };
        // Age counts from before the lookup, so a slow answer does not extend a revoked key's life.
        let expires_at = now + Self::TIME_TO_LIVE;

        let mut entries = self.entries();
        if entries.by_hash.len() >= entries.prune_at {
            entries.by_hash.retain(|_, entry| now < entry.expires_at);
            entries.prune_at = Self::MIN_GROWTH + entries.by_hash.len() * 3 / 2;
        }
        entries.by_hash.insert(hash, Entry { actor, expires_at });
        Ok(Some(actor))
    }

    /// Makes a revocation take effect at once in this process.
    pub fn forget(&self, hashes: impl IntoIterator<Item = KeyHash>) {
        for hash in hashes {
            self.entries().by_hash.remove(&hash);
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio::time::{advance, sleep};

    use super::*;

    const VALID_KEY: &str = "valid";

    /// Knows one key, and counts its lookups.
    #[derive(Default)]
    struct Directory {
        delay: Duration,
        lookups: AtomicUsize,
    }

    impl Directory {
        fn lookups(&self) -> usize {
            self.lookups.load(Ordering::Relaxed)
        }
    }

    #[tonic::async_trait]
    impl KeyDirectory for Directory {
        async fn find(&self, asked: KeyHash) -> Result<Option<Actor>> {
            self.lookups.fetch_add(1, Ordering::Relaxed);
            sleep(self.delay).await;
            if asked != hash(VALID_KEY) {
                return Ok(None);
            }
            Ok(Some(Actor {
                id: ActorId::generate(),
                role: Role::Agent,
                key_id: KeyId::generate(),
            }))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_valid_key_is_looked_up_again_after_four_seconds() {
        let cache = KeyCache::default();
        let directory = Directory::default();
        cache.find(hash(VALID_KEY), &directory).await.unwrap();

        advance(Duration::from_millis(3999)).await;
        cache.find(hash(VALID_KEY), &directory).await.unwrap();
        assert_eq!(directory.lookups(), 1);

        advance(Duration::from_millis(1)).await;
        cache.find(hash(VALID_KEY), &directory).await.unwrap();
        assert_eq!(directory.lookups(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_lookup_does_not_extend_the_life_of_a_key() {
        let cache = KeyCache::default();
        let directory = Directory {
            delay: Duration::from_secs(3),
            ..Directory::default()
        };
        cache.find(hash(VALID_KEY), &directory).await.unwrap();

        advance(Duration::from_secs(1)).await;
        cache.find(hash(VALID_KEY), &directory).await.unwrap();
        assert_eq!(directory.lookups(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_forgotten_key_is_looked_up_again_at_once() {
        let cache = KeyCache::default();
        let directory = Directory::default();
        cache.find(hash(VALID_KEY), &directory).await.unwrap();

        cache.forget([hash(VALID_KEY)]);
        cache.find(hash(VALID_KEY), &directory).await.unwrap();
        assert_eq!(directory.lookups(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn an_unknown_key_takes_no_place_in_the_cache() {
        let cache = KeyCache::default();
        let holder = cache.find(hash("other"), &Directory::default()).await;

        assert!(holder.unwrap().is_none());
        assert!(cache.entries().by_hash.is_empty());
    }

    #[test]
    fn every_role_is_named_as_the_contract_names_it() {
        let roles = (0..).map_while(|number| Role::try_from(number).ok());
        for role in roles {
            let in_contract = format!("ROLE_{}", role_name(role).to_uppercase());
            assert_eq!(role.as_str_name(), in_contract);
        }
    }
}
