//! What an agent reports and reads back.

mod api;
mod metrics;
