//! The log's signing keys.
//!
//! Each is derived from a secret in the settings and a salt in the database. So rotating is one
//! call that every replica sees at once, and the database alone cannot sign.

use hmac::{Hmac, Mac};
use muster_common::{Error, Result};
use muster_receipt::Signer;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

/// Keeps these keys apart from anything else that might be derived from the same secret.
const DERIVATION_LABEL: &str = "muster log key";

const WRONG_SECRET: &str = "MUSTER_SIGNING_SECRET is not the one that the log's key was made \
                            from; restore it, or rotate the key";

/// What the database holds of a key. It signs from its first index up to the next key's.
pub struct StoredKey {
    /// Counts the log's keys, from 1.
    pub number: i32,
    pub first_index: i64,
    /// The name of the log in the checkpoints that this key signs.
    pub origin: String,
    pub salt: [u8; 32],
    pub public_key: [u8; 32],
    pub compromised: bool,
}

#[derive(Clone)]
pub struct Keyring {
    /// New keys come from the first.
    secrets: Vec<SecretString>,
}

impl Keyring {
    pub fn new(secrets: Vec<SecretString>) -> Self {
        Keyring { secrets }
    }

    /// Derives the private half of a stored key, from whichever secret it was made with.
    pub fn signer(&self, key: &StoredKey) -> Result<Signer> {
        self.secrets
            .iter()
            .filter_map(|secret| derive(secret, &key.salt, &key.origin))
            .find(|signer| signer.public_key() == key.public_key)
            .ok_or_else(|| Error::unavailable("the signing key", WRONG_SECRET))
    }

    /// Makes a key that signs from `first_index` on.
    pub fn generate(&self, number: i32, first_index: i64, origin: String) -> Result<StoredKey> {
        let salt = rand::random();
        let signer = self
            .secrets
            .first()
            .and_then(|secret| derive(secret, &salt, &origin))
            .ok_or_else(|| Error::internal("there is no signing secret"))?;

        Ok(StoredKey {
            number,
            first_index,
            origin,
            salt,
            public_key: signer.public_key(),
            compromised: false,
        })
    }
}

/// A new name for the log.
pub fn random_origin() -> String {
    format!("muster/{}", hex::encode(rand::random::<[u8; 8]>()))
}

fn derive(secret: &SecretString, salt: &[u8; 32], origin: &str) -> Option<Signer> {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok()?;
    mac.update(DERIVATION_LABEL.as_bytes());
    mac.update(salt);

    let private_key = mac.finalize().into_bytes().into();
    Some(Signer::new(private_key, origin))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keyring(secrets: &[&str]) -> Keyring {
        Keyring::new(secrets.iter().map(|&secret| secret.into()).collect())
    }

    fn key_from(secrets: &[&str]) -> StoredKey {
        keyring(secrets).generate(1, 0, random_origin()).unwrap()
    }

    #[test]
    fn a_key_signs_while_its_secret_is_anywhere_in_the_list() {
        let key = key_from(&["old"]);
        let signer = keyring(&["new", "old"]).signer(&key).unwrap();
        assert_eq!(signer.public_key(), key.public_key);
    }

    #[test]
    fn a_new_key_needs_the_first_secret() {
        let key = key_from(&["new", "old"]);
        let error = keyring(&["old"]).signer(&key).err().unwrap();
        assert_eq!(error.reason, "unavailable");
    }

    #[test]
    fn keys_from_one_secret_differ() {
        assert_ne!(key_from(&["one"]).public_key, key_from(&["one"]).public_key);
    }

    #[test]
    fn no_key_is_made_without_a_secret() {
        assert!(keyring(&[]).generate(1, 0, random_origin()).is_err());
    }
}
