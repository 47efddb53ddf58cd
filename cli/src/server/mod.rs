//! The commands that run the services.

pub mod migrate;
pub mod process;
pub mod serve;
pub mod up;
