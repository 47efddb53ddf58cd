//! Rate limits that all replicas share through Redis, with a count in this process to fall back on.

use std::{
    net::{IpAddr, Ipv6Addr},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use moka::sync::Cache;
use redis::Script;
use tonic::Code;

use crate::{
    Error, Result,
    auth::{Actor, Role},
    redis::Redis,
};

const WINDOW: Duration = Duration::from_secs(60);

/// These keys act for a whole fleet.
const FLEET_KEY_FACTOR: u64 = 100;

static COUNT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local count = redis.call('INCR', KEYS[1])
         if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
         return {count, redis.call('PTTL', KEYS[1])}",
    )
});

#[derive(Clone)]
pub struct Limiter {
    redis: Redis,
    per_minute: u64,
    fallback: Cache<String, (Arc<AtomicU64>, Instant)>,
}

impl Limiter {
    /// A limit of 0 turns all rate limits off.
    pub fn new(redis: Redis, per_minute: u64) -> Self {
        Limiter { redis, per_minute, fallback: Cache::builder().max_capacity(100_000).time_to_live(WINDOW).build() }
    }

    /// Counts one request against its key, or against its address when it has no valid key.
    pub(crate) async fn count(&self, actor: Option<&Actor>, address: IpAddr) -> Result<()> {
        match actor {
            Some(actor) => {
                let for_fleet = matches!(actor.role, Role::Platform | Role::Runner | Role::Judge | Role::Admin);
                let limit = self.per_minute.saturating_mul(if for_fleet { FLEET_KEY_FACTOR } else { 1 });
                // By holder, so that rotating a key does not start its count again.
                self.spend(format!("rate:actor:{}", actor.id), limit).await
            }
            None => self.spend(format!("rate:address:{}", subscriber(address)), self.per_minute).await,
        }
    }

    async fn spend(&self, bucket: String, limit: u64) -> Result<()> {
        if self.per_minute == 0 {
            return Ok(());
        }
        let mut script = COUNT.key(self.redis.key(&bucket));
        let (count, left) = match self.redis.run::<(u64, u64)>(script.arg(WINDOW.as_millis() as u64)).await {
            Ok((count, millis)) => (count, Duration::from_millis(millis)),
            Err(_) => {
                let (count, opened) = self.fallback.get_with(bucket, || (Arc::default(), Instant::now()));
                (count.fetch_add(1, Ordering::Relaxed) + 1, WINDOW.saturating_sub(opened.elapsed()))
            }
        };
        if count <= limit {
            return Ok(());
        }
        let message = format!("more than {limit} requests in a minute; wait before the next");
        Err(Error::new(Code::ResourceExhausted, "rate_limit_exceeded", message).retry_in(left))
    }
}

/// One IPv6 subscriber holds a whole /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
