//! The news that ingest has not taken yet.

pub mod dispatcher;
pub mod store;
