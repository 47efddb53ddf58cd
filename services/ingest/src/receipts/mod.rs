//! The news of receipts.

mod api;
pub mod store;
