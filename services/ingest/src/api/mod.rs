//! The gRPC handlers.

mod agents;
mod check_ins;
mod keys;
mod merged;
mod news;
mod webhooks;
