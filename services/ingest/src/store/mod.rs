//! All of ingest's SQL. Names are schema-qualified and locks end with their transaction, as PgBouncer needs.

pub mod agents;
pub mod events;
pub mod items;
pub mod keys;
pub mod states;
