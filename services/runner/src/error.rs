//! Why a check could not be made.

use muster_proto::verification::v1::Evidence;

/// Why we could not look.
#[derive(Clone, Debug)]
pub struct CheckError {
    pub why: String,
    pub retryable: bool,
    pub evidence: Vec<Evidence>,
}

impl CheckError {
    pub fn transient(why: impl ToString) -> Self {
        CheckError {
            why: why.to_string(),
            retryable: true,
            evidence: Vec::new(),
        }
    }

    pub fn permanent(why: impl ToString) -> Self {
        CheckError {
            retryable: false,
            ..CheckError::transient(why)
        }
    }
}

impl From<std::io::Error> for CheckError {
    fn from(error: std::io::Error) -> Self {
        CheckError::transient(format!("the runner met an error: {error}"))
    }
}
