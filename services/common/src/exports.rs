//! What the gateway, the gate and ingest all know of OpenTelemetry's exports.
//!
//! OTLP's services are not part of the contract, so their names and limits are declared here.

use std::time::Duration;

use bytes::Bytes;
use opentelemetry_proto::tonic::collector::{
    logs::v1::logs_service_server, metrics::v1::metrics_service_server,
    trace::v1::trace_service_server,
};

use crate::{auth::Actor, error::Result};

/// The most that an export may take, before and after decompression.
pub const MAX_BYTES: usize = 16 << 20;

/// The longest that an export may take to arrive and to be recorded.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// A kind of telemetry. Each has a gRPC service and an HTTP route of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Logs,
    Traces,
    Metrics,
}

impl Signal {
    pub const ALL: [Signal; 3] = [Signal::Logs, Signal::Traces, Signal::Metrics];

    pub fn from_grpc_path(path: &str) -> Option<Signal> {
        Signal::ALL
            .into_iter()
            .find(|signal| signal.grpc_path() == path)
    }

    pub fn grpc_path(self) -> &'static str {
        match self {
            Signal::Logs => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
            Signal::Traces => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
            Signal::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
        }
    }

    pub fn grpc_service(self) -> &'static str {
        match self {
            Signal::Logs => logs_service_server::SERVICE_NAME,
            Signal::Traces => trace_service_server::SERVICE_NAME,
            Signal::Metrics => metrics_service_server::SERVICE_NAME,
        }
    }

    pub fn http_path(self) -> &'static str {
        match self {
            Signal::Logs => "/v1/logs",
            Signal::Traces => "/v1/traces",
            Signal::Metrics => "/v1/metrics",
        }
    }

    /// The call's name in logs and metrics. OTLP itself calls all three `Export`.
    pub fn method_name(self) -> &'static str {
        match self {
            Signal::Logs => "ExportLogs",
            Signal::Traces => "ExportTraces",
            Signal::Metrics => "ExportMetrics",
        }
    }
}

/// Takes the exports that have passed the gate.
///
/// This stands in for tonic's generated servers, which decode a message of any size on the async
/// thread, before anything could count what it holds.
#[tonic::async_trait]
pub trait ExportHandler: Send + Sync {
    /// Takes the signal's encoded request, and returns its encoded response.
    async fn export(&self, signal: Signal, sender: Actor, message: Bytes) -> Result<Vec<u8>>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_signal_is_found_by_the_path_of_its_service() {
        for signal in Signal::ALL {
            let path = format!("/{}/Export", signal.grpc_service());
            assert_eq!(Signal::from_grpc_path(&path), Some(signal));
        }
    }
}
