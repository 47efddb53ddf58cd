//! Signs receipts and checkpoints.

use ed25519_dalek::{Signer as _, SigningKey};
use signed_note::Note;
use tlog_tiles::Hash;

use crate::{
    checkpoint,
    envelope::{PAYLOAD_TYPE, pre_authentication_encoding},
    error::Result,
};

/// The byte by which a signed note names the Ed25519 algorithm.
const NOTE_ALGORITHM_ED25519: u8 = 1;

/// A private key, with the name of the log that it signs.
pub struct Signer {
    key: SigningKey,
    origin: String,
}

impl Signer {
    pub fn new(private_key: [u8; 32], origin: &str) -> Self {
        Signer {
            key: SigningKey::from_bytes(&private_key),
            origin: origin.into(),
        }
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.key.verifying_key().to_bytes()
    }

    /// The signature for an envelope around `payload`.
    pub fn sign_payload(&self, payload: &[u8]) -> Vec<u8> {
        self.sign(&pre_authentication_encoding(PAYLOAD_TYPE, payload))
    }

    /// The signed note that is the checkpoint of a tree with this size and root.
    pub fn sign_checkpoint(&self, size: u64, root: Hash) -> Result<String> {
        let text = checkpoint::text(&self.origin, size, root);

        let signature = signed_note::Signature::new(
            self.origin.clone(),
            self.note_key_id(),
            self.sign(text.as_bytes()),
        )
        .map_err(|_| checkpoint::MALFORMED)?;
        let note = Note::new(text.as_bytes(), &[signature]).map_err(|_| checkpoint::MALFORMED)?;

        String::from_utf8(note.to_bytes()).map_err(|_| checkpoint::MALFORMED)
    }

    /// The id by which a signed note names this key.
    fn note_key_id(&self) -> u32 {
        let mut encoded_key = vec![NOTE_ALGORITHM_ED25519];
        encoded_key.extend(self.public_key());
        signed_note::key_id(&self.origin, &encoded_key)
    }

    fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.key.sign(message).to_vec()
    }
}
