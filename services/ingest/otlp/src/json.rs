//! Reads OTLP's JSON encoding, and keeps only what the readers use.
//!
//! The `serde` feature of `opentelemetry-proto` would not do: it sets no bound on what a body may
//! allocate, and it refuses some forms that clients may send, such as a double in a string.

mod messages;
mod parser;
mod scalars;

use opentelemetry_proto::tonic::collector::{
    logs::v1::ExportLogsServiceRequest, trace::v1::ExportTraceServiceRequest,
};

use self::{messages::Metrics, parser::parse};

/// Why a body was refused. It never quotes the body.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    TooLarge(String),
}

pub fn logs(body: &[u8]) -> Result<ExportLogsServiceRequest, JsonError> {
    parse(body)
}

pub fn traces(body: &[u8]) -> Result<ExportTraceServiceRequest, JsonError> {
    parse(body)
}

/// Checks the form of an export of metrics, which nothing reads.
pub fn check_metrics(body: &[u8]) -> Result<(), JsonError> {
    parse::<Metrics>(body).map(drop)
}
