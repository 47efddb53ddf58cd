//! Builds OpenTelemetry exports, and sends them in each of the ways that OTLP allows.
//!
//! ```ignore
//! let export = Export::spans([Record::tool_span("weather").failed()]);
//! muster.exporter(&agent, Wire::Grpc).ok(&export).await;
//! ```

mod answer;
mod crash;
mod export;
mod exporter;
mod record;
mod sessions;
mod totals;
mod workload;

pub use muster_common::exports::Signal;

pub use self::{
    answer::Answer,
    crash::Crash,
    export::Export,
    exporter::{Exporter, Wire},
    record::Record,
    totals::Totals,
    workload::{Batch, Workload},
};
