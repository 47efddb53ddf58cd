//! Why a receipt or a log is not accepted.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is malformed")]
    Malformed(&'static str),

    #[error("the signature of {0} was not made by the key")]
    Signature(&'static str),

    #[error("the key that signed it is marked as compromised")]
    Compromised,

    #[error(
        "leaf {0} lies outside the part of the log that its key signs; \
         the log was restored, or the key misused"
    )]
    OutOfRange(u64),

    #[error("the proof does not lead from the receipt to the checkpoint")]
    NotIncluded,

    #[error("row {0} of the log is wrong: {1}")]
    Row(u64, String),

    #[error("the log does not agree with the earlier checkpoint: {0}")]
    Inconsistent(&'static str),
}
