//! JSON replies, and the one mapping from errors to HTTP.

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use muster_common::{
    Error,
    error::{HEADER_TOO_LARGE, PAYLOAD_TOO_LARGE, REQUEST_TIMEOUT},
};
use serde::Serialize;
use serde_json::{Value, json};
use tonic::Code;

pub const METHOD_NOT_ALLOWED: &str = "method_not_allowed";
pub const UNSUPPORTED_MEDIA_TYPE: &str = "unsupported_media_type";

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
        add_error_headers(response.headers_mut(), &error);
        response
    }
}

/// Adds the headers that say when to try again, and how to send a key.
pub fn add_error_headers(headers: &mut HeaderMap, error: &Error) {
    if let Some(wait) = error.retry_after {
        let seconds = wait.as_secs_f64().ceil() as u64;
        headers.insert(header::RETRY_AFTER, seconds.max(1).into());
    }
    if error.code == Code::Unauthenticated {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
}

pub fn http_status(error: &Error) -> StatusCode {
    // These reasons have a status of their own, for which gRPC has no code.
    match &*error.reason {
        PAYLOAD_TOO_LARGE => return StatusCode::PAYLOAD_TOO_LARGE,
        HEADER_TOO_LARGE => return StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
        REQUEST_TIMEOUT => return StatusCode::REQUEST_TIMEOUT,
        METHOD_NOT_ALLOWED => return StatusCode::METHOD_NOT_ALLOWED,
        UNSUPPORTED_MEDIA_TYPE => return StatusCode::UNSUPPORTED_MEDIA_TYPE,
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use http_body_util::BodyExt;

    use super::*;

    fn respond(error: Error) -> Response {
        ApiError::from(error).into_response()
    }

    #[tokio::test]
    async fn an_error_is_one_line_of_json_that_lists_the_faulty_fields() {
        let response = respond(Error::invalid("name", "is required"));
        assert_eq!(response.status(), StatusCode::BAD_REQUEST);

        let body = response.into_body().collect().await.unwrap().to_bytes();
        let expected = concat!(
            r#"{"error":{"code":"invalid_argument","#,
            r#""fields":[{"path":"name","problem":"is required"}],"#,
            r#""message":"name is required"}}"#,
            "\n",
        );
        assert_eq!(body, expected);
    }

    #[test]
    fn a_reason_with_a_status_of_its_own_overrides_the_code() {
        assert_eq!(
            http_status(&Error::too_large(1024)),
            StatusCode::PAYLOAD_TOO_LARGE
        );
        assert_eq!(http_status(&Error::too_slow()), StatusCode::REQUEST_TIMEOUT);
    }

    #[test]
    fn retry_after_is_rounded_up_to_at_least_a_second() {
        let header_for = |millis| {
            let error = Error::overloaded().retry_in(Duration::from_millis(millis));
            respond(error).headers()[header::RETRY_AFTER].clone()
        };

        assert_eq!(header_for(0), "1");
        assert_eq!(header_for(2000), "2");
        assert_eq!(header_for(2001), "3");
    }

    #[test]
    fn only_a_caller_without_headers_finds_the_delay_in_the_body() {
        let error = Error::overloaded().retry_in(Duration::from_millis(2500));

        assert_eq!(ErrorBody::new(&error).retry_after_seconds, None);
        assert_eq!(
            ErrorBody::with_retry_delay(&error).retry_after_seconds,
            Some(3)
        );
    }

    #[test]
    fn a_missing_key_is_answered_with_a_challenge() {
        let response = respond(Error::unauthenticated("no key"));

        assert_eq!(response.status(), StatusCode::UNAUTHORIZED);
        assert_eq!(response.headers()[header::WWW_AUTHENTICATE], "Bearer");
    }
}
