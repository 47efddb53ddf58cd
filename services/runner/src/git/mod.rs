//! The runner's own clone of a task's repository.
//!
//! No check ever sees the clone, so git never reads a configuration or a hook that a check wrote.

mod command;
mod history;
mod remote;
mod repository;

pub use self::{history::Change, repository::Repository};
