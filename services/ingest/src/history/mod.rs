//! Each agent's history.

pub mod assessor;
pub mod changes;
mod citations;
pub mod merge;
mod rules;
pub mod store;
pub mod writer;
