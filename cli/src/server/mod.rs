//! Runs the services: all in one process ([`up`]), or each in its own ([`serve`]).
//!
//! The two commands differ in where settings, stores and peers come from. Both then build the
//! services with [`wiring`], and run them in a [`process`].

mod child_runner;
mod grants;
pub mod migrate;
pub mod process;
mod saved_keys;
mod schema;
pub mod serve;
pub mod signals;
mod stores;
pub mod up;
mod wiring;
