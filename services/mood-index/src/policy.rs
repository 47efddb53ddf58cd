//! What the operator decides about moods.

use chrono::TimeDelta;

/// The settings of the service.
pub struct Settings {
    pub policy: Policy,
    /// Whether `reason` and `task_type` are kept.
    pub keep_reasons: bool,
    /// Whether the figures can be read without a key.
    pub public: bool,
    /// Whether the one-shot flow can be used without a platform's key.
    pub open: bool,
    /// How many one-shot moods one client address may offer in an hour.
    pub one_shots_per_hour: u64,
}

/// The settings that decide when a mood is published.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The fewest moods that a batch holds.
    pub min_group: u32,
    /// How long a mood can be replaced.
    pub reconsider: TimeDelta,
}
