//! DSSE envelopes.

use ed25519_dalek::VerifyingKey;
use serde::{Deserialize, Deserializer};

use crate::{
    encoding::decode_envelope_field,
    error::{Error, Result},
    keys::Key,
};

/// The media type of an in-toto Statement.
pub const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// A payload with its signatures.
#[derive(Clone, Debug, Deserialize)]
pub struct Envelope {
    #[serde(rename = "payloadType")]
    pub payload_type: String,
    /// The payload, in base64.
    pub payload: String,
    pub signatures: Vec<Signature>,
}

/// One key's signature of an envelope.
#[derive(Clone, Debug, Deserialize)]
pub struct Signature {
    /// The key's id, as [`Key::id_of`] gives it. It is only a hint, and may be empty.
    #[serde(default, deserialize_with = "empty_if_null")]
    pub keyid: String,
    /// The signature, in base64.
    pub sig: String,
}

fn empty_if_null<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<String, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

impl Envelope {
    /// The payload, if `key` signed it.
    pub fn open(&self, key: &Key) -> Result<Vec<u8>> {
        let payload = decode_envelope_field(&self.payload, "the payload")?;
        let key = key.verifying_key()?;
        let key_id = Key::id_of(key.as_bytes());
        let message = pre_authentication_encoding(&self.payload_type, &payload);

        let is_signed = self
            .signatures
            .iter()
            .filter(|signature| signature.keyid.is_empty() || signature.keyid == key_id)
            .any(|signature| signature.is_valid(&key, &message));
        if !is_signed {
            return Err(Error::Signature("the receipt"));
        }

        if self.payload_type != PAYLOAD_TYPE {
            return Err(Error::Malformed("the payload's type"));
        }
        Ok(payload)
    }
}

impl Signature {
    fn is_valid(&self, key: &VerifyingKey, message: &[u8]) -> bool {
        let Ok(bytes) = decode_envelope_field(&self.sig, "the signature") else {
            return false;
        };
        let Ok(signature) = ed25519_dalek::Signature::from_slice(&bytes) else {
            return false;
        };
        key.verify_strict(message, &signature).is_ok()
    }
}

/// The bytes that DSSE signs, which bind the payload to its type.
pub(crate) fn pre_authentication_encoding(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!(
        "DSSEv1 {type_length} {payload_type} {payload_length} ",
        type_length = payload_type.len(),
        payload_length = payload.len(),
    );
    [header.as_bytes(), payload].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signed_bytes_give_each_length_in_bytes() {
        let encoded = pre_authentication_encoding("text/plain", "né".as_bytes());

        assert_eq!(encoded, "DSSEv1 10 text/plain 3 né".as_bytes());
    }
}
