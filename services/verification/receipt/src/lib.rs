//! Checks Muster's receipts and its log, offline. There is no server code here.
//!
//! A receipt is an in-toto Statement in a DSSE envelope, signed with Ed25519. Its payload is a leaf
//! of an RFC 6962 Merkle tree, whose roots are published as C2SP checkpoints.

mod audit;
mod checkpoint;
mod encoding;
mod envelope;
mod error;
mod keys;
mod receipt;
mod signer;
mod statement;
pub mod tree;

pub use self::{
    audit::{Audit, Earlier, Entry},
    checkpoint::Checkpoint,
    envelope::{Envelope, PAYLOAD_TYPE, Signature},
    error::{Error, Result},
    keys::{Key, Keys},
    receipt::Receipt,
    signer::Signer,
    statement::{PREDICATE_TYPE, STATEMENT_TYPE},
};
