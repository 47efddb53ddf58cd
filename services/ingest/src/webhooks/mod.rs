//! Webhooks: subscriptions, the queue of deliveries, and the dispatcher that sends them.

pub mod api;
pub mod dispatcher;
pub mod payload;
pub mod queue;
mod signature;
pub mod store;
