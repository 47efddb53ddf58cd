//! Why a check could not be made.

use std::io;

use muster_proto::verification::v1::Evidence;

pub type Result<T, E = CheckError> = std::result::Result<T, E>;

/// A failure of the runner or of something that it relies on. It says nothing about the work
/// that is being checked, so it is reported as inconclusive.
#[derive(Clone, Debug)]
pub struct CheckError {
    pub message: String,
    /// Whether another attempt at the job could go better.
    pub retryable: bool,
    pub evidence: Vec<Evidence>,
}

impl CheckError {
    /// An error that may go away by itself, such as a host that cannot be reached.
    pub fn transient(message: impl ToString) -> Self {
        CheckError {
            message: message.to_string(),
            retryable: true,
            evidence: Vec::new(),
        }
    }

    /// An error that another attempt would meet again, such as a cap that was hit.
    pub fn permanent(message: impl ToString) -> Self {
        CheckError {
            message: message.to_string(),
            retryable: false,
            evidence: Vec::new(),
        }
    }

    pub fn with_evidence(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }
}

impl From<io::Error> for CheckError {
    fn from(error: io::Error) -> Self {
        CheckError::transient(format!("the runner met an error: {error}"))
    }
}
