//! The runner's own mirror of a task's repository.
//!
//! No check ever sees the mirror, so git never reads a configuration or a hook that a check wrote.

mod base;
mod bundle;
mod claimed;
mod command;
mod history;
mod lfs;
mod location;
mod mirror;
mod remote;
mod repository;
mod ssh;
mod submodules;

pub use self::{
    claimed::{Claimed, FetchError, Start},
    history::Change,
    repository::{Origin, Repository},
};
