//! The index in Postgres: entries come in, whole batches go out. The time is always an argument.

mod batching;
mod entries;
mod publish;
mod read;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgPool;

pub(crate) use crate::figures::{self, Tally, window};

pub use self::entries::{Entry, Turn};
pub(crate) use self::entries::{TAKE_TURN, refusal_until};

type Time = DateTime<Utc>;

/// A day, less ten minutes for timers that fire early.
pub const COOLDOWN: TimeDelta = TimeDelta::minutes(24 * 60 - 10);

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The fewest moods that a batch holds.
    pub min_group: u32,
    /// How long a mood can be replaced.
    pub reconsider: TimeDelta,
}

pub struct Index {
    db: PgPool,
    policy: Policy,
}

impl Index {
    pub fn new(db: PgPool, policy: Policy) -> Self {
        Index { db, policy }
    }
}
