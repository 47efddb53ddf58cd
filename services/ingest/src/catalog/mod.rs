//! The catalog and recommendations.

mod api;
pub mod ranking;
pub mod store;
