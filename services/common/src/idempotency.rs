//! Lets a retried write get its first answer.

use prost::Message;
use sha2::{Digest, Sha256};
use tonic::Code;

use crate::error::{Error, Result};

/// A request's `Idempotency-Key`, with a hash that tells a retry from a different request.
#[derive(Clone)]
pub struct Idempotency {
    pub key: String,
    pub request_hash: [u8; 32],
}

impl Idempotency {
    pub fn new(key: String, request: &impl Message) -> Self {
        Idempotency {
            key,
            request_hash: Sha256::digest(request.encode_to_vec()).into(),
        }
    }

    /// The answer to a request whose key is stored already, with this hash and reply.
    pub fn repeat<R: Message + Default>(&self, first_hash: &[u8], first_reply: &[u8]) -> Result<R> {
        if first_hash != self.request_hash {
            return Err(reused());
        }
        Ok(R::decode(first_reply)?)
    }
}

/// The refusal of a key that an earlier, different request has used.
pub fn reused() -> Error {
    let message = "this Idempotency-Key was used for a different request; use a new key for each";
    Error::new(Code::AlreadyExists, "idempotency_key_reused", message)
}
