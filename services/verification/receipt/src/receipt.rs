//! One receipt, with its proof.

use serde::Deserialize;
use serde_json::Value;

use crate::{Checkpoint, Envelope, Error, Keys, Result, hashes, tree};

pub const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
pub const PREDICATE_TYPE: &str = "urn:muster:receipt:v1";

/// The reply of `GET /receipts/{id}`.
#[derive(Clone, Debug, Deserialize)]
pub struct Receipt {
    pub envelope: Envelope,
    pub leaf_index: u64,
    pub tree_size: u64,
    /// In base64.
    pub inclusion_proof: Vec<String>,
    pub checkpoint: String,
}

impl Receipt {
    /// The statement, if one of `keys` signed it and a checkpoint that includes it. The verdict in it may be any.
    pub fn verify(&self, keys: &Keys) -> Result<Value> {
        let opened = keys
            .all()
            .map(|key| Ok((key, self.envelope.open(key)?)))
            .reduce(Result::or);
        let (key, payload) = opened.unwrap_or(Err(Error::Signature("the receipt")))?;
        if key.compromised {
            return Err(Error::Compromised);
        }
        if !key.signs(self.leaf_index) {
            return Err(Error::OutOfRange(self.leaf_index));
        }
        let (checkpoint, proof) = (
            Checkpoint::open(&self.checkpoint, key)?,
            hashes(&self.inclusion_proof, "the proof")?,
        );
        if checkpoint.size != self.tree_size
            || !tree::includes(&checkpoint, self.leaf_index, &payload, &proof)
        {
            return Err(Error::NotIncluded);
        }
        statement(&payload)
    }
}

pub(crate) fn statement(payload: &[u8]) -> Result<Value> {
    let ours = |statement: &Value| {
        statement["_type"] == STATEMENT_TYPE && statement["predicateType"] == PREDICATE_TYPE
    };
    serde_json::from_slice(payload)
        .ok()
        .filter(ours)
        .ok_or(Error::Malformed("the statement"))
}
