//! Reconsider tokens. Redis maps a token's hash to its entry; the entry itself says whether it can still be replaced.

use chrono::TimeDelta;
use muster_common::{Result, auth, storage::redis::Redis};
use redis::cmd;
use uuid::Uuid;

fn key(redis: &Redis, token: &str) -> String {
    redis.key(format_args!(
        "mood:token:{}",
        hex::encode(auth::hash(token))
    ))
}

pub async fn issue(redis: &Redis, entry: Uuid, good_for: TimeDelta) -> Result<String> {
    let token = auth::generate("muster_reconsider");
    let mut set = cmd("SET");
    set.arg(key(redis, &token))
        .arg(entry.as_bytes())
        .arg("EX")
        .arg(good_for.num_seconds() + 1);
    redis.query::<()>(&set).await?;
    Ok(token)
}

pub async fn entry(redis: &Redis, token: &str) -> Result<Option<Uuid>> {
    let found: Option<Vec<u8>> = redis.query(cmd("GET").arg(key(redis, token))).await?;
    Ok(found.and_then(|bytes| Uuid::from_slice(&bytes).ok()))
}
