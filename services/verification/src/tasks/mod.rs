//! Tasks, and all that happens to them.

pub mod access;
pub mod api;
pub mod commit;
pub mod findings;
pub mod from_proto;
pub mod patches;
pub mod statement;
pub mod store;
pub mod to_proto;
pub mod update;
pub mod validate;
