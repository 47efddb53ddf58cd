//! Agents: who they are, who may act for them, and how the fleet stands.

pub mod access;
pub mod api;
pub mod fleet;
pub mod store;
