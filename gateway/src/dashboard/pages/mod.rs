//! The pages.

pub mod agent;
pub mod fleet;
pub mod inbox;
pub mod mood;
pub mod tasks;
