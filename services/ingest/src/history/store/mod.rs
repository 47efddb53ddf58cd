//! The SQL of histories.

pub(super) mod append;
pub mod backlog;
pub(super) mod citable;
pub mod due;
pub(super) mod events;
pub mod item_choices;
pub mod replies;
pub mod states;
