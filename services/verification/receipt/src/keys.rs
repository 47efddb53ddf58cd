//! Public keys, and the part of the log that each one signs.

use ed25519_dalek::VerifyingKey;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    encoding::decode_bytes,
    error::{Error, Result},
};

/// A public key, as `GET /log/key` describes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Key {
    /// The raw Ed25519 key, in base64.
    pub public_key: String,
    /// The name of the log that the key signs. A bare key has none, and is trusted under any name.
    pub origin: Option<String>,
    /// The first leaf that the key signs.
    pub first_index: u64,
    /// The leaf after the last that the key signs, once it is retired.
    pub end_index: Option<u64>,
    pub compromised: bool,
}

impl Key {
    /// Whether this leaf lies in the key's part of the log.
    pub fn signs(&self, leaf_index: u64) -> bool {
        leaf_index >= self.first_index && self.end_index.is_none_or(|end| leaf_index < end)
    }

    /// The id that an envelope gives a raw public key.
    pub fn id_of(public_key: &[u8]) -> String {
        format!("{:x}", Sha256::digest(public_key))
    }

    /// A raw public key in signed-note form.
    pub fn note_form(origin: &str, public_key: &[u8]) -> Result<String> {
        let key = parse_public_key(public_key)?;
        Ok(signed_note::new_ed25519_verifier_key(origin, &key))
    }

    pub(crate) fn verifying_key(&self) -> Result<VerifyingKey> {
        parse_public_key(&decode_bytes(&self.public_key, "the public key")?)
    }

    /// Whether the key is trusted to sign a log of this name.
    pub(crate) fn is_for_origin(&self, origin: &str) -> bool {
        self.origin.as_deref().is_none_or(|own| own == origin)
    }
}

fn parse_public_key(raw: &[u8]) -> Result<VerifyingKey> {
    VerifyingKey::try_from(raw).map_err(|_| Error::Malformed("the public key"))
}

/// The reply of `GET /log/key`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Keys {
    #[serde(flatten)]
    pub current: Key,
    #[serde(default)]
    pub retired_keys: Vec<Key>,
}

impl Keys {
    /// Parses a bare key in base64, or the reply of `GET /log/key`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let keys = if text.starts_with('{') {
            serde_json::from_str(text).map_err(|_| Error::Malformed("the list of keys"))?
        } else {
            Keys::bare(text)
        };

        for key in keys.all() {
            key.verifying_key()?;
        }
        Ok(keys)
    }

    /// Every key, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &Key> {
        self.retired_keys.iter().chain([&self.current])
    }

    /// Tries each key, oldest first, and returns the first success or else the current key's error.
    pub(crate) fn try_each<'a, T>(&'a self, attempt: impl Fn(&'a Key) -> Result<T>) -> Result<T> {
        for key in &self.retired_keys {
            if let Ok(success) = attempt(key) {
                return Ok(success);
            }
        }
        attempt(&self.current)
    }

    fn bare(public_key: &str) -> Self {
        Keys {
            current: Key {
                public_key: public_key.into(),
                ..Key::default()
            },
            retired_keys: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The base point of Ed25519, which is a valid public key, in base64.
    const PUBLIC_KEY: &str = "WGZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmY=";

    #[test]
    fn a_bare_key_signs_every_leaf_under_any_name() {
        let keys = Keys::parse(&format!(" {PUBLIC_KEY}\n")).unwrap();

        assert!(keys.current.signs(0));
        assert!(keys.current.signs(u64::MAX));
        assert!(keys.current.is_for_origin("any"));
    }

    #[test]
    fn a_retired_key_signs_from_its_first_index_to_before_its_end() {
        let key = Key {
            first_index: 2,
            end_index: Some(4),
            ..Key::default()
        };

        let signed: Vec<_> = (0..6).filter(|leaf| key.signs(*leaf)).collect();

        assert_eq!(signed, [2, 3]);
    }

    #[test]
    fn one_malformed_key_spoils_the_list() {
        let reply = serde_json::json!({
            "public_key": PUBLIC_KEY,
            "retired_keys": [{"public_key": "AAAA"}],
        });

        let error = Keys::parse(&reply.to_string()).unwrap_err();

        assert_eq!(error.to_string(), "the public key is malformed");
    }
}
