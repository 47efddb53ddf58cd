//! Rate limits. Replicas share their counts through Redis, and count alone while it is away.

use std::{
    net::{IpAddr, Ipv6Addr},
    sync::LazyLock,
    time::{Duration, Instant},
};

use moka::{Entry, sync::Cache};
use redis::Script;
use tonic::Code;

use super::call::Caller;
use crate::{
    auth::Role,
    batch::Batcher,
    error::{Error, Result},
    storage::redis::Redis,
};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// A key that acts for a whole fleet gets this many times the usual limit.
const FLEET_MULTIPLIER: u64 = 100;

/// The most buckets that are counted in this process while Redis is away.
const MAX_LOCAL_BUCKETS: u64 = 100_000;

/// Every bucket's key begins with this. In a Redis cluster, the braces put them all in one slot,
/// without which one script could not count a whole batch.
const KEY_PREFIX: &str = "{rate}";

/// Counts one use of each key, whose window is the argument in the same place, in milliseconds.
/// Returns each key's count, and the milliseconds left of its window.
static COUNT_USES: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local usages = {}
         for n, key in ipairs(KEYS) do
             local count = redis.call('INCR', key)
             local left
             if count == 1 then
                 redis.call('PEXPIRE', key, ARGV[n])
                 left = tonumber(ARGV[n])
             else
                 left = redis.call('PTTL', key)
             end
             usages[n] = {count, left}
         end
         return usages",
    )
});

#[derive(Clone)]
pub struct Limiter {
    per_minute: u64,
    shared: Batcher<Bucket, Usage>,
    local: Cache<String, LocalWindow>,
    /// The subscribers that were refused a request without a key, and when their windows end.
    over_limit: Cache<IpAddr, Instant>,
}

/// Something whose uses are counted in fixed windows of time.
#[derive(Clone)]
struct Bucket {
    name: String,
    window: Duration,
}

/// A bucket's present window, with the latest use counted.
struct Usage {
    count: u64,
    time_left: Duration,
}

#[derive(Clone, Copy)]
struct LocalWindow {
    count: u64,
    ends: Instant,
}

impl Limiter {
    /// A limit of 0 turns all rate limits off.
    pub fn new(redis: Redis, per_minute: u64) -> Self {
        Limiter {
            per_minute,
            shared: Batcher::new(redis, |redis, buckets| {
                Box::pin(count_in_redis(redis, buckets))
            }),
            local: Cache::new(MAX_LOCAL_BUCKETS),
            over_limit: Cache::builder()
                .max_capacity(MAX_LOCAL_BUCKETS)
                .time_to_live(MINUTE)
                .build(),
        }
    }

    /// Counts one request against its key's holder, or against its address if it has no valid key.
    pub(super) async fn count(&self, caller: &Caller) -> Result<()> {
        let name = match caller.actor {
            // By holder, so that rotating a key does not start its count again.
            Some(actor) => format!("actor:{}", actor.id),
            None => format!("address:{}", subscriber(caller.address)),
        };
        let bucket = Bucket {
            name,
            window: MINUTE,
        };
        let limit = limit_for(caller, self.per_minute);
        let outcome = self.count_use(bucket, limit).await;

        if caller.actor.is_none()
            && let Err(refusal) = &outcome
            && let Some(time_left) = refusal.retry_after
        {
            let window_ends = Instant::now() + time_left;
            self.over_limit
                .insert(subscriber(caller.address), window_ends);
        }
        outcome
    }

    /// Refuses an address that this process has seen go over its limit for requests without a key,
    /// until that window ends. It counts nothing, and does not ask Redis.
    pub(super) async fn require_under_limit(&self, address: IpAddr) -> Result<()> {
        let time_left = self
            .over_limit
            .get(&subscriber(address))
            .and_then(|window_ends| window_ends.checked_duration_since(Instant::now()));

        match time_left {
            Some(time_left) => Err(refusal(self.per_minute, MINUTE, time_left)),
            None => Ok(()),
        }
    }

    /// Counts one use of something scarcer than requests, against the caller's address.
    pub async fn count_hourly(&self, what: &str, caller: &Caller, limit: u64) -> Result<()> {
        let bucket = Bucket {
            name: format!("{what}:{}", subscriber(caller.address)),
            window: HOUR,
        };
        self.count_use(bucket, limit_for(caller, limit)).await
    }

    async fn count_use(&self, bucket: Bucket, limit: u64) -> Result<()> {
        if self.per_minute == 0 {
            return Ok(());
        }

        let window = bucket.window;
        let usage = match self.shared.call(bucket.clone()).await {
            Ok(usage) => usage,
            Err(_) => self.count_locally(bucket),
        };
        if usage.count <= limit {
            return Ok(());
        }
        Err(refusal(limit, window, usage.time_left))
    }

    fn count_locally(&self, bucket: Bucket) -> Usage {
        let now = Instant::now();
        let add_one = |entry: Option<Entry<_, LocalWindow>>| match entry.map(Entry::into_value) {
            Some(window) if now < window.ends => LocalWindow {
                count: window.count + 1,
                ends: window.ends,
            },
            _ => LocalWindow {
                count: 1,
                ends: now + bucket.window,
            },
        };
        let window = self
            .local
            .entry(bucket.name)
            .and_upsert_with(add_one)
            .into_value();
        Usage {
            count: window.count,
            time_left: window.ends - now,
        }
    }
}

fn refusal(limit: u64, window: Duration, time_left: Duration) -> Error {
    let seconds = window.as_secs();
    let message =
        format!("more than {limit} such requests in {seconds} seconds; wait before the next");

    Error::new(Code::ResourceExhausted, "rate_limit_exceeded", message).retry_in(time_left)
}

async fn count_in_redis(redis: &Redis, buckets: &[Bucket]) -> Result<Vec<Usage>> {
    let mut script = COUNT_USES.prepare_invoke();
    for bucket in buckets {
        script.key(redis.key(format_args!("{KEY_PREFIX}:{}", bucket.name)));
        script.arg(bucket.window.as_millis() as u64);
    }

    let replies: Vec<(u64, u64)> = redis.run(&script).await?;
    let usages = replies.into_iter().map(|(count, millis_left)| Usage {
        count,
        time_left: Duration::from_millis(millis_left),
    });
    Ok(usages.collect())
}

fn limit_for(caller: &Caller, usual_limit: u64) -> u64 {
    match caller.actor.map(|actor| actor.role) {
        Some(Role::Platform | Role::Runner | Role::Judge | Role::Admin) => {
            usual_limit.saturating_mul(FLEET_MULTIPLIER)
        }
        Some(Role::Agent | Role::Person | Role::Unspecified) | None => usual_limit,
    }
}

/// The address that stands for a subscriber, who in IPv6 holds a whole /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    const NETWORK_BITS: u128 = u128::MAX << 64;

    match address.to_canonical() {
        IpAddr::V4(address) => address.into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & NETWORK_BITS).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::redis::RedisOptions;

    /// A limiter whose Redis is away, so that it counts alone.
    fn lone_limiter(per_minute: u64) -> Limiter {
        let options = RedisOptions::from_url("redis+unix:///dev/null/no-socket").unwrap();
        Limiter::new(Redis::new(options, "test"), per_minute)
    }

    #[tokio::test]
    async fn an_address_that_went_over_its_limit_is_remembered() {
        let limiter = lone_limiter(1);
        let address = "192.0.2.1".parse().unwrap();
        let other_address = "192.0.2.2".parse().unwrap();
        let caller = Caller {
            actor: None,
            address,
        };

        limiter.count(&caller).await.unwrap();
        limiter.require_under_limit(address).await.unwrap();

        let counted = limiter.count(&caller).await.unwrap_err();
        let remembered = limiter.require_under_limit(address).await.unwrap_err();
        assert_eq!(remembered.message, counted.message);
        limiter.require_under_limit(other_address).await.unwrap();
    }

    #[tokio::test]
    async fn an_address_is_let_in_again_when_its_window_has_ended() {
        let limiter = lone_limiter(1);
        let address = "192.0.2.1".parse().unwrap();
        let a_moment_ago = Instant::now() - Duration::from_millis(1);
        limiter.over_limit.insert(address, a_moment_ago);

        assert!(limiter.require_under_limit(address).await.is_ok());
    }

    fn subscriber_of(address: &str) -> String {
        subscriber(address.parse().unwrap()).to_string()
    }

    #[test]
    fn an_ipv6_subscriber_is_counted_by_its_network() {
        assert_eq!(subscriber_of("2001:db8:1:2:3:4:5:6"), "2001:db8:1:2::");
    }

    #[test]
    fn a_mapped_ipv4_address_is_counted_as_itself() {
        assert_eq!(subscriber_of("::ffff:192.0.2.7"), "192.0.2.7");
    }
}
