//! The HTTP API, as the commands call it.

pub mod client;
