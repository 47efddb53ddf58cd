//! An event's place in a history.

/// An event's place in the history, counted from 1. "Since" goes by this, never by time.
pub(crate) type Position = u64;
