//! DSSE envelopes.

use serde::Deserialize;

use crate::{Error, Key, Result, Signer, decode};

pub const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Clone, Debug, Deserialize)]
pub struct Envelope {
    #[serde(rename = "payloadType")]
    pub payload_type: String,
    /// In base64.
    pub payload: String,
    pub signatures: Vec<Signature>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Signature {
    pub keyid: String,
    /// In base64.
    pub sig: String,
}

/// DSSE's pre-authentication encoding, which is what is signed.
fn signed_form(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [
        format!(
            "DSSEv1 {} {payload_type} {} ",
            payload_type.len(),
            payload.len()
        )
        .as_bytes(),
        payload,
    ]
    .concat()
}

impl Signer {
    /// The signature for an envelope around `payload`.
    pub fn sign_payload(&self, payload: &[u8]) -> Vec<u8> {
        self.sign(&signed_form(PAYLOAD_TYPE, payload))
    }
}

impl Envelope {
    /// The payload, if `key` signed it.
    pub fn open(&self, key: &Key) -> Result<Vec<u8>> {
        let (payload, key) = (decode(&self.payload, "the payload")?, key.verifying()?);
        let (signed, key_id) = (
            signed_form(&self.payload_type, &payload),
            Key::id_of(key.as_bytes()),
        );
        let valid = |signature: &Signature| {
            let bytes = decode(&signature.sig, "the signature").unwrap_or_default();
            let parsed = ed25519_dalek::Signature::from_slice(&bytes);
            signature.keyid == key_id
                && parsed
                    .and_then(|parsed| key.verify_strict(&signed, &parsed))
                    .is_ok()
        };
        match self.signatures.iter().any(valid) {
            false => Err(Error::Signature("the receipt")),
            true if self.payload_type != PAYLOAD_TYPE => {
                Err(Error::Malformed("the payload's type"))
            }
            true => Ok(payload),
        }
    }
}
