//! Agents and the fleet.

pub mod access;
mod api;
mod fleet;
pub mod store;
