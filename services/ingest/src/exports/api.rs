//! Decodes an export, has it read and recorded, and says what was rejected.

use bytes::Bytes;
use muster_common::{
    Result,
    auth::Actor,
    exports::{ExportHandler, Signal},
    load::offload,
};
use muster_otlp::{Export, read_logs, read_traces};
use opentelemetry_proto::tonic::collector::{
    logs::v1::{ExportLogsPartialSuccess, ExportLogsServiceResponse},
    metrics::v1::ExportMetricsServiceResponse,
    trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse},
};
use prost::Message;

use super::{metrics, size};
use crate::usage::recorder::{self, Recorder, Rejected};

pub struct ExportApi {
    pub recorder: Recorder,
}

#[tonic::async_trait]
impl ExportHandler for ExportApi {
    async fn export(&self, signal: Signal, sender: Actor, message: Bytes) -> Result<Vec<u8>> {
        let export = offload(sender.id, message.len(), || read(signal, message)).await?;

        Ok(match signal {
            Signal::Logs => {
                let rejected = self.record("logs", sender, export).await?;
                let partial_success = rejected.map(|rejected| ExportLogsPartialSuccess {
                    rejected_log_records: rejected.records.cast_signed(),
                    error_message: rejected.message,
                });
                ExportLogsServiceResponse { partial_success }.encode_to_vec()
            }
            Signal::Traces => {
                let rejected = self.record("traces", sender, export).await?;
                let partial_success = rejected.map(|rejected| ExportTracePartialSuccess {
                    rejected_spans: rejected.records.cast_signed(),
                    error_message: rejected.message,
                });
                ExportTraceServiceResponse { partial_success }.encode_to_vec()
            }
            Signal::Metrics => ExportMetricsServiceResponse::default().encode_to_vec(),
        })
    }
}

impl ExportApi {
    async fn record(
        &self,
        signal_label: &'static str,
        sender: Actor,
        export: Export,
    ) -> Result<Option<Rejected>> {
        let readings = export.by_agent.values();
        let received = readings.map(|reading| reading.records).sum();
        let rejected = self.recorder.record(sender, export).await?;

        let rejected_records = rejected.as_ref().map_or(0, |rejected| rejected.records);
        metrics::count_records(signal_label, received, rejected_records);
        Ok(rejected)
    }
}

/// The decoded request can be far larger than what is read from it, and does not outlive this call.
fn read(signal: Signal, message: Bytes) -> Result<Export> {
    size::check(signal, &message)?;

    let arrival = recorder::arrival();
    Ok(match signal {
        Signal::Logs => read_logs(&decode(&message)?, &arrival),
        Signal::Traces => read_traces(&decode(&message)?, &arrival),
        Signal::Metrics => Export::default(),
    })
}

/// The decoder's own error is dropped, so that nothing of the body can travel in it.
fn decode<M: Message + Default>(message: &[u8]) -> Result<M> {
    M::decode(message).map_err(|_| size::malformed())
}
