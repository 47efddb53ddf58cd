//! JSON replies, and the one mapping from errors to HTTP.

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, StatusCode, header};
use muster_common::{
    Error,
    error::{PAYLOAD_TOO_LARGE, REQUEST_TIMEOUT},
};
use serde_json::json;
use tonic::Code;

pub const METHOD_NOT_ALLOWED: &str = "method_not_allowed";

pub fn json(status: StatusCode, mut body: Vec<u8>) -> Response {
    body.push(b'\n');
    let headers = [
        (
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        ),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ),
    ];
    (status, headers, Body::from(body)).into_response()
}

/// `with_wait` is for a caller that sees no headers.
pub fn error_body(error: &Error, with_wait: bool) -> serde_json::Value {
    let fields: Vec<_> = error
        .fields
        .iter()
        .map(|fault| json!({"path": fault.path, "problem": fault.problem}))
        .collect();
    let mut body =
        json!({"error": {"code": error.reason, "message": error.message, "fields": fields}});
    if let Some(wait) = error.retry_after.filter(|_| with_wait) {
        body["error"]["retry_after_seconds"] = (wait.as_secs() + 1).into();
    }
    body
}

pub fn error(error: &Error) -> Response {
    let mut response = json(
        status(error),
        error_body(error, false).to_string().into_bytes(),
    );
    if let Some(wait) = error.retry_after {
        response.headers_mut().insert(
            header::RETRY_AFTER,
            (wait.as_secs_f64().ceil() as u64).max(1).into(),
        );
    }
    if error.code == Code::Unauthenticated {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub fn status(error: &Error) -> StatusCode {
    match (error.code, &*error.reason) {
        (_, PAYLOAD_TOO_LARGE) => StatusCode::PAYLOAD_TOO_LARGE,
        (_, REQUEST_TIMEOUT) => StatusCode::REQUEST_TIMEOUT,
        (_, METHOD_NOT_ALLOWED) => StatusCode::METHOD_NOT_ALLOWED,
        (Code::InvalidArgument | Code::OutOfRange, _) => StatusCode::BAD_REQUEST,
        (Code::Unauthenticated, _) => StatusCode::UNAUTHORIZED,
        (Code::PermissionDenied, _) => StatusCode::FORBIDDEN,
        (Code::NotFound, _) => StatusCode::NOT_FOUND,
        (Code::AlreadyExists | Code::FailedPrecondition | Code::Aborted, _) => StatusCode::CONFLICT,
        (Code::ResourceExhausted, _) => StatusCode::TOO_MANY_REQUESTS,
        (Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled, _) => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// An error as a handler returns it.
pub struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Refusal(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        error(&self.0)
    }
}
