//! An agent's report: its assessment, its goals, and the latest values of each of its metrics.
//!
//! The series are kept as an *outline*, which has all but their points, and as *chunks* of points.
//! A report adds the events that have come since the last one, and then reads only the chunks that
//! it returns. A check-in writes neither.

mod chunks;
mod outline;
pub mod reporter;
mod store;
