//! Rate limits that all replicas share through Redis, with a count in this process to fall back on.

use std::{
    net::{IpAddr, Ipv6Addr},
    sync::LazyLock,
    time::{Duration, Instant},
};

use moka::{Entry, sync::Cache};
use redis::Script;
use tonic::Code;

use crate::{Error, Result, auth::Role, batch::Batcher, grpc::call::Caller, storage::redis::Redis};

const MINUTE: Duration = Duration::from_secs(60);

static COUNT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local counts = {}
         for n, key in ipairs(KEYS) do
             local count = redis.call('INCR', key)
             if count == 1 then redis.call('PEXPIRE', key, ARGV[n]) end
             counts[n] = {count, count == 1 and tonumber(ARGV[n]) or redis.call('PTTL', key)}
         end
         return counts",
    )
});

#[derive(Clone)]
pub struct Limiter {
    /// From a bucket and its window, to its count and the milliseconds left.
    shared: Batcher<(String, Duration), (u64, u64)>,
    per_minute: u64,
    fallback: Cache<String, (u64, Instant)>,
}

impl Limiter {
    /// A limit of 0 turns all rate limits off.
    pub fn new(redis: Redis, per_minute: u64) -> Self {
        let shared = Batcher::new(redis, |redis, buckets| Box::pin(count_all(redis, buckets)));
        Limiter {
            shared,
            per_minute,
            fallback: Cache::new(100_000),
        }
    }

    /// Counts one request against its key, or against its address when it has no valid key.
    pub(crate) async fn count(&self, caller: &Caller) -> Result<()> {
        let bucket = match caller.actor {
            // By holder, so that rotating a key does not start its count again.
            Some(actor) => format!("rate:actor:{}", actor.id),
            None => format!("rate:address:{}", subscriber(caller.address)),
        };
        self.spend(bucket, allowance(caller, self.per_minute), MINUTE)
            .await
    }

    /// Counts one use of something scarcer than requests, against the caller's address.
    pub async fn count_hourly(&self, what: &str, caller: &Caller, limit: u64) -> Result<()> {
        self.spend(
            format!("rate:{what}:{}", subscriber(caller.address)),
            allowance(caller, limit),
            60 * MINUTE,
        )
        .await
    }

    async fn spend(&self, bucket: String, limit: u64, window: Duration) -> Result<()> {
        if self.per_minute == 0 {
            return Ok(());
        }
        let (count, left) = match self.shared.call((bucket.clone(), window)).await {
            Ok((count, millis)) => (count, Duration::from_millis(millis)),
            Err(_) => {
                let now = Instant::now();
                let counted = self.fallback.entry(bucket).and_upsert_with(|entry| {
                    match entry.map(Entry::into_value) {
                        Some((count, ends)) if now < ends => (count + 1, ends),
                        _ => (1, now + window),
                    }
                });
                (counted.value().0, counted.value().1 - now)
            }
        };
        if count <= limit {
            return Ok(());
        }
        let message = format!(
            "more than {limit} such requests in {} seconds; wait before the next",
            window.as_secs()
        );
        Err(Error::new(Code::ResourceExhausted, "rate_limit_exceeded", message).retry_in(left))
    }
}

async fn count_all(redis: &Redis, buckets: &[(String, Duration)]) -> Result<Vec<(u64, u64)>> {
    let mut script = COUNT.prepare_invoke();
    for (bucket, window) in buckets {
        script.key(redis.key(bucket)).arg(window.as_millis() as u64);
    }
    redis.run(&script).await
}

fn allowance(caller: &Caller, limit: u64) -> u64 {
    match caller.actor.map(|actor| actor.role) {
        // These keys act for a whole fleet.
        Some(Role::Platform | Role::Runner | Role::Judge | Role::Admin) => {
            limit.saturating_mul(100)
        }
        _ => limit,
    }
}

/// One IPv6 subscriber holds a whole /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}
