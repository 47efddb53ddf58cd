//! Actors and their keys.

mod api;
pub mod directory;
pub mod store;
