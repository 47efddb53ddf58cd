//! What several pages show.

pub mod chart;
