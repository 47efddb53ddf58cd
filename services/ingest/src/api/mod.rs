//! The gRPC handlers.

mod agents;
mod catalog;
mod check_ins;
mod fleet;
mod keys;
mod merged;
mod news;
mod webhooks;
