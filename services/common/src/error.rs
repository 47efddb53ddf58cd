//! Every refusal and failure, mapped in one place to a gRPC status with a stable reason.

use std::{borrow::Cow, collections::HashMap, fmt, time::Duration};

use muster_proto::faults::{Fault, Faults};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::telemetry::{self, metrics};

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub const PAYLOAD_TOO_LARGE: &str = "payload_too_large";
pub const HEADER_TOO_LARGE: &str = "header_too_large";
pub const REQUEST_TIMEOUT: &str = "request_timeout";

/// How long a caller is asked to wait when the server is busy or a dependency is away.
const RETRY_SOON: Duration = Duration::from_secs(1);

/// A message travels in a header, and one that quotes a caller must not break the connection.
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Error {
    pub code: Code,
    /// A stable name, which is `code` in JSON and the `ErrorInfo` reason over gRPC.
    pub reason: Cow<'static, str>,
    pub message: String,
    pub fields: Vec<Fault>,
    pub retry_after: Option<Duration>,
}

impl Error {
    pub fn new(code: Code, reason: &'static str, message: impl Into<String>) -> Self {
        Error {
            code,
            reason: reason.into(),
            message: message.into(),
            fields: Vec::new(),
            retry_after: None,
        }
    }

    pub fn invalid(path: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Faults::one(path, problem).into()
    }

    pub fn unauthenticated(message: impl Into<String>) -> Self {
        Error::new(Code::Unauthenticated, "unauthenticated", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Error::new(Code::PermissionDenied, "permission_denied", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Error::new(Code::NotFound, "not_found", message)
    }

    pub fn too_large(limit: usize) -> Self {
        Error::new(
            Code::ResourceExhausted,
            PAYLOAD_TOO_LARGE,
            format!("the request is over {} KiB", limit / 1024),
        )
    }

    pub fn too_slow() -> Self {
        Error::new(
            Code::DeadlineExceeded,
            REQUEST_TIMEOUT,
            "the request took too long to arrive",
        )
    }

    pub fn overloaded() -> Self {
        Error::new(
            Code::Unavailable,
            "overloaded",
            "the server is busy; try again shortly",
        )
        .retry_in(RETRY_SOON)
    }

    /// A dependency cannot be reached. This logs the cause, which callers never see.
    pub fn unavailable(what: &str, cause: impl fmt::Display) -> Self {
        tracing::warn!(%cause, trace_id = telemetry::trace_id(), "{what} is unavailable");
        metrics::UNAVAILABLE
            .with_label_values(&[what.trim_start_matches("the ")])
            .inc();
        Error::still_unavailable(what)
    }

    /// A dependency cannot be reached, and that was logged a moment ago.
    pub fn still_unavailable(what: &str) -> Self {
        let message = format!("{what} is unavailable; try again shortly");
        Error::new(Code::Unavailable, "unavailable", message).retry_in(RETRY_SOON)
    }

    /// A fault of the server's own. This logs the cause, which callers never see.
    pub fn internal(cause: impl fmt::Display) -> Self {
        tracing::error!(%cause, trace_id = telemetry::trace_id(), "internal error");
        Error::new(
            Code::Internal,
            "internal",
            "something went wrong in the server; its log has the cause",
        )
    }

    pub fn retry_in(self, wait: Duration) -> Self {
        Error {
            retry_after: Some(wait),
            ..self
        }
    }

    /// The same error with another status and reason.
    pub fn with_reason(self, code: Code, reason: &'static str) -> Self {
        Error {
            code,
            reason: reason.into(),
            ..self
        }
    }

    /// Reads another service's refusal. A status with no reason of ours means that the call did
    /// not get through.
    pub fn from_status(service: &str, status: &Status) -> Self {
        let details = status.get_error_details();
        let Some(info) = details.error_info() else {
            return Error::unavailable(service, status);
        };

        let mut fields = Vec::new();
        if let Some(bad_request) = details.bad_request() {
            for violation in &bad_request.field_violations {
                fields.push(Fault {
                    path: violation.field.clone(),
                    problem: violation.description.clone(),
                });
            }
        }
        Error {
            code: status.code(),
            reason: info.reason.clone().into(),
            message: status.message().into(),
            fields,
            retry_after: details.retry_info().and_then(|retry| retry.retry_delay),
        }
    }
}

impl From<Faults> for Error {
    fn from(faults: Faults) -> Self {
        Error {
            fields: faults.listed().to_vec(),
            ..Error::new(
                Code::InvalidArgument,
                "invalid_argument",
                faults.to_string(),
            )
        }
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Error::internal(error)
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let mut details = ErrorDetails::with_error_info(error.reason, "muster", HashMap::new());
        for fault in error.fields {
            details.add_bad_request_violation(fault.path, fault.problem);
        }
        if error.retry_after.is_some() {
            details.set_retry_info(error.retry_after);
        }
        let end = error.message.floor_char_boundary(MAX_MESSAGE_BYTES);
        Status::with_error_details(error.code, &error.message[..end], details)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_crosses_grpc_whole() {
        let sent = Error::invalid("name", "is too long").retry_in(Duration::from_secs(7));
        let received = Error::from_status("ingest", &sent.clone().into());

        assert_eq!(received.code, Code::InvalidArgument);
        assert_eq!(received.reason, "invalid_argument");
        assert_eq!(received.message, sent.message);
        assert_eq!(received.fields[0].path, "name");
        assert_eq!(received.fields[0].problem, "is too long");
        assert_eq!(received.retry_after, Some(Duration::from_secs(7)));
    }

    #[test]
    fn a_status_that_is_not_ours_is_an_outage_and_its_words_stay_private() {
        let received = Error::from_status("ingest", &Status::not_found("a proxy's page"));

        assert_eq!(received.code, Code::Unavailable);
        assert_eq!(received.message, "ingest is unavailable; try again shortly");
    }
}
