//! Webhooks: subscriptions, the queue of deliveries, and the dispatcher that sends them.

pub mod api;
pub mod dispatcher;
mod outcome;
pub mod payload;
pub mod queue;
mod sender;
mod signature;
pub mod store;
