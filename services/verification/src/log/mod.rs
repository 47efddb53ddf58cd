//! The log of receipts.

pub mod api;
pub mod keyring;
pub mod store;
