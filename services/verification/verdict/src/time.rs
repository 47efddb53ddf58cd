//! The type of every time in a task. The caller supplies them all.

/// A moment, in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;
