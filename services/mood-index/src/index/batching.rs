//! Decides which of the settled entries make a batch.

use chrono::TimeDelta;

use super::Time;

/// After this long, an entry stops waiting for others of its own model.
const POOL_AFTER: TimeDelta = TimeDelta::hours(6);

/// One model's settled entries.
#[derive(sqlx::FromRow)]
pub struct Waiting {
    pub model: String,
    pub count: i64,
    pub oldest: Time,
}

/// Each batch, as the models whose entries it takes. Only a pooled one has several.
pub fn plan(waiting: Vec<Waiting>, min_group: u32, now: Time) -> Vec<Vec<String>> {
    let enough = |count: i64| count >= i64::from(min_group);
    let (full, short): (Vec<_>, Vec<_>) =
        waiting.into_iter().partition(|group| enough(group.count));
    let mut batches: Vec<_> = full.into_iter().map(|group| vec![group.model]).collect();
    if short.iter().any(|group| now - group.oldest >= POOL_AFTER)
        && enough(short.iter().map(|group| group.count).sum())
    {
        batches.push(short.into_iter().map(|group| group.model).collect());
    }
    batches
}
