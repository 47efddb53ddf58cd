//! Webhooks and their deliveries.

mod api;
pub mod dispatcher;
pub mod store;
