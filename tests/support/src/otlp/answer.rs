//! What an exporter makes of an answer, whichever way it came.

use bytes::Bytes;
use opentelemetry_proto::tonic::collector::{
    logs::v1::ExportLogsServiceResponse, metrics::v1::ExportMetricsServiceResponse,
    trace::v1::ExportTraceServiceResponse,
};
use prost::Message;
use reqwest::{
    RequestBuilder,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde_json::Value;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use super::{Signal, Wire};
use crate::json::text;

#[derive(Debug)]
pub struct Answer {
    /// `None` over gRPC, and when no answer came.
    pub http_status: Option<u16>,
    /// Over HTTP, this is the code in the body.
    pub code: Code,
    /// The message of a failure, or of a partial success.
    pub message: String,
    /// The records that a partial success rejected. `None` for any other answer.
    pub rejected: Option<i64>,
    pub retry_after_seconds: Option<u64>,
}

/// Judging an answer.
impl Answer {
    /// Whether OTLP tells an exporter to send the same again.
    pub fn is_retryable(&self) -> bool {
        if let Some(status) = self.http_status {
            return matches!(status, 429 | 502 | 503 | 504);
        }

        match self.code {
            Code::Cancelled
            | Code::DeadlineExceeded
            | Code::Aborted
            | Code::OutOfRange
            | Code::Unavailable
            | Code::DataLoss => true,
            Code::ResourceExhausted => self.retry_after_seconds.is_some(),
            _ => false,
        }
    }

    /// Asserts a full success.
    #[track_caller]
    pub fn assert_accepted(&self) {
        self.assert_status(200, Code::Ok);
        assert_eq!(self.rejected, None, "{self:?}");
    }

    /// Asserts the code, and over HTTP the status too.
    #[track_caller]
    pub fn assert_status(&self, http_status: u16, code: Code) -> &Self {
        assert_eq!(self.code, code, "{self:?}");
        assert!(
            self.http_status.is_none_or(|status| status == http_status),
            "wanted {http_status}: {self:?}"
        );
        self
    }
}

/// Reading an answer.
impl Answer {
    pub(super) fn of_grpc(signal: Signal, outcome: Result<Bytes, Status>) -> Self {
        match outcome {
            Ok(response) => Answer::success(partial_success(signal, response)),
            Err(status) => {
                let retry = status.get_details_retry_info();
                let wait = retry.and_then(|retry| retry.retry_delay);
                Answer {
                    retry_after_seconds: wait.map(|wait| wait.as_secs()),
                    ..Answer::failure(status.code(), status.message())
                }
            }
        }
    }

    /// Sends a request, and asserts that its answer is encoded as `wire` says.
    pub async fn of_http(signal: Signal, wire: Wire, request: RequestBuilder) -> Self {
        Answer::try_http(signal, wire, request)
            .await
            .unwrap_or_else(|error| Answer::failure(Code::Unavailable, &format!("{error:?}")))
    }

    async fn try_http(
        signal: Signal,
        wire: Wire,
        request: RequestBuilder,
    ) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        assert_eq!(response.headers()[CONTENT_TYPE], wire.content_type());

        let retry_after = response.headers().get(RETRY_AFTER);
        let retry_after_seconds = retry_after.map(|it| it.to_str().unwrap().parse().unwrap());

        let answer = match (wire, status) {
            (Wire::Json, 200) => {
                Answer::success(json_partial_success(signal, &response.json().await?))
            }
            (Wire::Json, _) => {
                let failure: Value = response.json().await?;
                let code = failure["code"].as_i64().unwrap() as i32;
                Answer::failure(code.into(), text(&failure["message"]))
            }
            (_, 200) => Answer::success(partial_success(signal, response.bytes().await?)),
            (_, _) => {
                let failure = tonic_types::Status::decode(response.bytes().await?).unwrap();
                Answer::failure(failure.code.into(), &failure.message)
            }
        };
        Ok(Answer {
            http_status: Some(status),
            retry_after_seconds,
            ..answer
        })
    }

    fn success(partial: Option<(i64, String)>) -> Self {
        let (rejected, message) = partial.unzip();
        Answer {
            http_status: None,
            code: Code::Ok,
            message: message.unwrap_or_default(),
            rejected,
            retry_after_seconds: None,
        }
    }

    fn failure(code: Code, message: &str) -> Self {
        Answer {
            code,
            message: message.into(),
            ..Answer::success(None)
        }
    }
}

/// How many records a response rejects, and why.
fn partial_success(signal: Signal, response: Bytes) -> Option<(i64, String)> {
    match signal {
        Signal::Logs => {
            let response = ExportLogsServiceResponse::decode(response).unwrap();
            let partial = response.partial_success?;
            Some((partial.rejected_log_records, partial.error_message))
        }
        Signal::Traces => {
            let response = ExportTraceServiceResponse::decode(response).unwrap();
            let partial = response.partial_success?;
            Some((partial.rejected_spans, partial.error_message))
        }
        Signal::Metrics => {
            let response = ExportMetricsServiceResponse::decode(response).unwrap();
            let partial = response.partial_success?;
            Some((partial.rejected_data_points, partial.error_message))
        }
    }
}

fn json_partial_success(signal: Signal, response: &Value) -> Option<(i64, String)> {
    let field = match signal {
        Signal::Logs => "rejectedLogRecords",
        Signal::Traces => "rejectedSpans",
        Signal::Metrics => "rejectedDataPoints",
    };
    let partial = response.get("partialSuccess")?;
    let rejected = text(&partial[field]).parse().unwrap();
    Some((rejected, text(&partial["errorMessage"]).into()))
}
