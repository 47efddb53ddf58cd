//! Logs, traces and metrics, and the port that serves probes and metrics.

mod context;
mod export;
mod log_writer;
pub mod metrics;
pub mod ops;
mod readiness;
mod request;
mod setup;
mod statements;

#[cfg(feature = "postgres")]
pub(crate) use self::export::is_exporting;
pub(crate) use self::{context::trace_id, statements::BatchTraces};
pub use self::{
    context::{is_exported, propagate},
    readiness::Readiness,
    request::RequestTrace,
    setup::{LogFormat, Telemetry, init},
};
