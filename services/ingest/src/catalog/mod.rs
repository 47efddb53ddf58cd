//! The catalog of skills and tools that agents could adopt, and recommendations from it.

pub mod api;
mod keywords;
mod ranking;
pub mod store;
