//! JSON replies, and the one mapping from errors to HTTP.

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderName, HeaderValue, StatusCode, header};
use muster_common::{
    Error,
    error::{PAYLOAD_TOO_LARGE, REQUEST_TIMEOUT},
};
use serde::Serialize;
use serde_json::{Value, json};
use tonic::Code;

pub const METHOD_NOT_ALLOWED: &str = "method_not_allowed";

const JSON_HEADERS: [(HeaderName, HeaderValue); 3] = [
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

/// A reply whose body is the JSON text and a newline.
pub fn json(status: StatusCode, mut body: Vec<u8>) -> Response {
    body.push(b'\n');
    (status, JSON_HEADERS, Body::from(body)).into_response()
}

/// An error that a handler answers with JSON.
pub struct ApiError(Error);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        ApiError(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let ApiError(error) = self;
        let body = ErrorBody::new(&error).to_value().to_string();
        let mut response = json(http_status(&error), body.into_bytes());

        let headers = response.headers_mut();
        if let Some(wait) = error.retry_after {
            let seconds = wait.as_secs_f64().ceil() as u64;
            headers.insert(header::RETRY_AFTER, seconds.max(1).into());
        }
        if error.code == Code::Unauthenticated {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub fn http_status(error: &Error) -> StatusCode {
    // These reasons have a status of their own, for which gRPC has no code.
    match &*error.reason {
        PAYLOAD_TOO_LARGE => return StatusCode::PAYLOAD_TOO_LARGE,
        REQUEST_TIMEOUT => return StatusCode::REQUEST_TIMEOUT,
        METHOD_NOT_ALLOWED => return StatusCode::METHOD_NOT_ALLOWED,
        _ => {}
    }

    match error.code {
        Code::InvalidArgument | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::FailedPrecondition | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// An error as JSON shows it.
#[derive(Serialize)]
pub struct ErrorBody<'a> {
    code: &'a str,
    message: &'a str,
    fields: Vec<FieldFault<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u64>,
}

#[derive(Serialize)]
struct FieldFault<'a> {
    path: &'a str,
    problem: &'a str,
}

impl<'a> ErrorBody<'a> {
    fn new(error: &'a Error) -> Self {
        let fields = error.fields.iter().map(|fault| FieldFault {
            path: &fault.path,
            problem: &fault.problem,
        });

        ErrorBody {
            code: &error.reason,
            message: &error.message,
            fields: fields.collect(),
            retry_after_seconds: None,
        }
    }

    /// The body for a caller that sees no headers, and so no `Retry-After`.
    pub fn with_retry_delay(error: &'a Error) -> Self {
        ErrorBody {
            retry_after_seconds: error.retry_after.map(|wait| wait.as_secs() + 1),
            ..ErrorBody::new(error)
        }
    }

    pub fn to_value(&self) -> Value {
        json!({ "error": self })
    }
}
