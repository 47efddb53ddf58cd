//! The limit of one mood or rating a day.
//!
//! The limit applies to a *subject*: an agent, a person, or a one-shot challenge.

use chrono::{DateTime, TimeDelta, Utc};

/// How long a subject waits between turns: a day, less ten minutes for timers that fire early.
pub const COOLDOWN: TimeDelta = TimeDelta::minutes(24 * 60 - 10);

/// What came of a subject's attempt to record a mood or a rating.
#[derive(Debug, PartialEq)]
pub enum Turn {
    /// It is stored, and the subject's cooldown has begun.
    Taken,
    /// Nothing is stored, because the subject's cooldown lasts until this time.
    NotBefore(DateTime<Utc>),
}
