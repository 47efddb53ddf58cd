//! Reconsider tokens, in Redis.
//!
//! Redis maps a token's hash to the id of its entry. The entry itself says whether it can still be
//! replaced.

use chrono::TimeDelta;
use muster_common::{Result, auth, storage::redis::Redis};
use uuid::Uuid;

/// Returns a new token for the entry, which Redis keeps for a second longer than `lifetime`.
pub async fn issue(redis: &Redis, entry_id: Uuid, lifetime: TimeDelta) -> Result<String> {
    let token = auth::generate("muster_reconsider");

    let mut set = redis::cmd("SET");
    set.arg(redis_key(redis, &token))
        .arg(entry_id.as_bytes())
        .arg("EX")
        .arg(lifetime.num_seconds() + 1);
    redis.query::<()>(&set).await?;

    Ok(token)
}

/// Returns the id of the token's entry, unless the token is unknown or has expired.
pub async fn find_entry(redis: &Redis, token: &str) -> Result<Option<Uuid>> {
    let key = redis_key(redis, token);
    let stored: Option<Vec<u8>> = redis.query(redis::cmd("GET").arg(key)).await?;

    Ok(stored.and_then(|bytes| Uuid::from_slice(&bytes).ok()))
}

fn redis_key(redis: &Redis, token: &str) -> String {
    let hash = hex::encode(auth::hash(token));
    redis.key(format_args!("mood:token:{hash}"))
}
