//! Signing keys, and the part of the log that each one signs.

use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Error, Result, decode};

/// A public key, as `GET /log/key` describes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Key {
    /// Raw Ed25519, in base64.
    pub public_key: String,
    /// `None` for a bare key, which is trusted under any name.
    pub origin: Option<String>,
    pub first_index: u64,
    pub end_index: Option<u64>,
    pub compromised: bool,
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
    /// From a key in base64, or from the reply of `GET /log/key`.
    pub fn parse(text: &str) -> Result<Self> {
        let keys = match text.trim() {
            json if json.starts_with('{') => {
                serde_json::from_str(json).map_err(|_| Error::Malformed("the list of keys"))?
            }
            bare => Keys {
                current: Key {
                    public_key: bare.into(),
                    ..Key::default()
                },
                retired_keys: Vec::new(),
            },
        };
        keys.all().try_for_each(|key| key.verifying().map(drop))?;
        Ok(keys)
    }

    /// Oldest first.
    pub fn all(&self) -> impl Iterator<Item = &Key> {
        self.retired_keys.iter().chain([&self.current])
    }
}

impl Key {
    pub fn signs(&self, leaf_index: u64) -> bool {
        leaf_index >= self.first_index && self.end_index.is_none_or(|end| leaf_index < end)
    }

    pub(crate) fn verifying(&self) -> Result<VerifyingKey> {
        let bytes = decode(&self.public_key, "the public key")?;
        VerifyingKey::try_from(&bytes[..]).map_err(|_| Error::Malformed("the public key"))
    }

    /// The id that an envelope gives a raw public key.
    pub fn id_of(public_key: &[u8]) -> String {
        format!("{:x}", Sha256::digest(public_key))
    }

    /// A raw public key in signed-note form.
    pub fn note_form(origin: &str, public_key: &[u8]) -> Result<String> {
        let key =
            VerifyingKey::try_from(public_key).map_err(|_| Error::Malformed("the public key"))?;
        Ok(signed_note::new_ed25519_verifier_key(origin, &key))
    }
}

/// A private key, with the name of the log that it signs.
pub struct Signer {
    key: SigningKey,
    pub(crate) origin: String,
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

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.key.sign(message).to_vec()
    }
}
