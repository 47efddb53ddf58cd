//! Actors, which are whoever holds keys, and their keys.

pub mod api;
pub mod directory;
pub mod issuing;
pub mod store;
