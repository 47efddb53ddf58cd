//! OTLP's answers, in the encoding of the request.

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use muster_common::{Error, Result, exports::Signal};
use opentelemetry_proto::tonic::collector::{
    logs::v1::ExportLogsServiceResponse, trace::v1::ExportTraceServiceResponse,
};
use prost::Message;
use serde_json::{Value, json};
use tonic::Status;

use super::encoding::Encoding;
use crate::reply::{add_error_headers, http_status};

/// Answers with ingest's encoded response.
pub fn success(signal: Signal, encoding: Encoding, response: Bytes) -> Result<Response> {
    let body = match encoding {
        Encoding::Protobuf => response,
        Encoding::Json => response_to_json(signal, response)?.to_string().into(),
    };
    Ok(respond(StatusCode::OK, encoding, body))
}

/// Answers with a `google.rpc.Status`.
pub fn failure(encoding: Encoding, error: Error) -> Response {
    let body = match encoding {
        // The details of a gRPC status are a whole `google.rpc.Status`.
        Encoding::Protobuf => Status::from(error.clone()).details().to_vec(),
        Encoding::Json => {
            let status = json!({"code": error.code as i32, "message": error.message});
            status.to_string().into_bytes()
        }
    };

    let status = http_status(&error);
    let mut response = respond(status, encoding, body.into());

    let headers = response.headers_mut();
    add_error_headers(headers, &error);
    if status == StatusCode::METHOD_NOT_ALLOWED {
        headers.insert(header::ALLOW, HeaderValue::from_static("POST"));
    }
    response
}

fn respond(status: StatusCode, encoding: Encoding, body: Bytes) -> Response {
    let headers = [(header::CONTENT_TYPE, encoding.content_type())];
    (status, headers, body).into_response()
}

/// Protobuf's JSON form has names in camel case, and 64-bit integers as text.
fn response_to_json(signal: Signal, response: Bytes) -> Result<Value> {
    let partial_success = match signal {
        Signal::Logs => {
            let response = ExportLogsServiceResponse::decode(response)?;
            response.partial_success.map(|partial| {
                json!({
                    "rejectedLogRecords": partial.rejected_log_records.to_string(),
                    "errorMessage": partial.error_message,
                })
            })
        }
        Signal::Traces => {
            let response = ExportTraceServiceResponse::decode(response)?;
            response.partial_success.map(|partial| {
                json!({
                    "rejectedSpans": partial.rejected_spans.to_string(),
                    "errorMessage": partial.error_message,
                })
            })
        }
        Signal::Metrics => None,
    };

    Ok(match partial_success {
        Some(partial) => json!({"partialSuccess": partial}),
        None => json!({}),
    })
}
