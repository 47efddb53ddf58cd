//! Checks Muster's receipts and its log, offline. There is no server code here.
//!
//! A receipt is an in-toto Statement in a DSSE envelope, signed with Ed25519. Its payload is a leaf of an RFC 6962
//! Merkle tree, whose roots are published as C2SP checkpoints.

mod audit;
mod checkpoint;
mod envelope;
mod keys;
mod receipt;
pub mod tree;

pub use self::{
    audit::{Audit, Earlier, Entry},
    checkpoint::Checkpoint,
    envelope::{Envelope, PAYLOAD_TYPE, Signature},
    keys::{Key, Keys, Signer},
    receipt::{PREDICATE_TYPE, Receipt, STATEMENT_TYPE},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is malformed")]
    Malformed(&'static str),
    #[error("the signature of {0} was not made by the key")]
    Signature(&'static str),
    #[error("the key that signed it is marked as compromised")]
    Compromised,
    #[error(
        "leaf {0} lies outside the part of the log that its key signs; the log was restored, or the key misused"
    )]
    OutOfRange(u64),
    #[error("the proof does not lead from the receipt to the checkpoint")]
    NotIncluded,
    #[error("row {0} of the log is wrong: {1}")]
    Row(u64, String),
    #[error("the log does not agree with the earlier checkpoint: {0}")]
    Inconsistent(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

fn decode(base64: &str, what: &'static str) -> Result<Vec<u8>> {
    base64::Engine::decode(&base64::prelude::BASE64_STANDARD, base64)
        .map_err(|_| Error::Malformed(what))
}

fn hashes(base64: &[String], what: &'static str) -> Result<Vec<tree::Hash>> {
    base64
        .iter()
        .map(|hash| tree::Hash::parse_hash(hash).map_err(|_| Error::Malformed(what)))
        .collect()
}
