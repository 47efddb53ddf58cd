//! One receipt, with its proof.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    checkpoint::Checkpoint,
    encoding::decode_hashes,
    envelope::Envelope,
    error::{Error, Result},
    keys::{Key, Keys},
    statement::Statement,
    tree,
};

/// The reply of `GET /receipts/{id}`.
#[derive(Clone, Debug, Deserialize)]
pub struct Receipt {
    pub envelope: Envelope,
    pub leaf_index: u64,
    pub tree_size: u64,
    /// The hashes that lead from the leaf to the checkpoint's root, in base64.
    pub inclusion_proof: Vec<String>,
    /// The signed note of the tree that the proof is for.
    pub checkpoint: String,
}

impl Receipt {
    /// The statement, if one of `keys` signed both it and a checkpoint that includes it.
    ///
    /// Success shows that the receipt is genuine. The verdict in it may be any.
    pub fn verify(&self, keys: &Keys) -> Result<Value> {
        let (key, payload) = keys.try_each(|key| Ok((key, self.envelope.open(key)?)))?;

        if key.compromised {
            return Err(Error::Compromised);
        }
        if !key.signs(self.leaf_index) {
            return Err(Error::OutOfRange(self.leaf_index));
        }
        self.verify_inclusion(key, &payload)?;

        Ok(Statement::parse(&payload)?.into_json())
    }

    fn verify_inclusion(&self, key: &Key, payload: &[u8]) -> Result<()> {
        let checkpoint = Checkpoint::open(&self.checkpoint, key)?;
        let proof = decode_hashes(&self.inclusion_proof, "the proof")?;

        let is_included = checkpoint.size == self.tree_size
            && tree::includes(&checkpoint, self.leaf_index, payload, &proof);
        if !is_included {
            return Err(Error::NotIncluded);
        }
        Ok(())
    }
}
