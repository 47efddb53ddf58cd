//! Signing keys. Each is derived from a secret in the settings and a salt in the database, so that rotating is one
//! call that every replica sees at once, and the database alone cannot sign.

use hmac::{Hmac, Mac};
use muster_common::{Error, Result};
use muster_receipt::Signer;
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use crate::log::store::StoredKey;

#[derive(Clone)]
pub struct Keyring(Vec<SecretString>);

impl Keyring {
    pub fn new(secrets: Vec<SecretString>) -> Self {
        Keyring(secrets)
    }

    pub fn signer(&self, key: &StoredKey) -> Result<Signer> {
        let mut signers = self
            .0
            .iter()
            .filter_map(|secret| derive(secret, &key.salt, &key.origin));
        let why = "MUSTER_SIGNING_SECRET is not the one that the log's key was made from; restore it, or rotate the key";
        signers
            .find(|signer| signer.public_key() == key.public_key)
            .ok_or_else(|| Error::unavailable("the signing key", why))
    }

    /// A new key that signs from `first_index` on, under a new name for the log unless one is given.
    pub fn generate(
        &self,
        number: i32,
        first_index: i64,
        origin: Option<&str>,
    ) -> Result<StoredKey> {
        let origin = origin.map_or_else(
            || format!("muster/{}", hex::encode(rand::random::<[u8; 8]>())),
            String::from,
        );
        let salt = rand::random();
        let signer = self
            .0
            .first()
            .and_then(|secret| derive(secret, &salt, &origin));
        let public_key = signer
            .ok_or_else(|| Error::internal("there is no signing secret"))?
            .public_key();
        Ok(StoredKey {
            number,
            first_index,
            origin,
            salt,
            public_key,
            compromised: false,
        })
    }
}

fn derive(secret: &SecretString, salt: &[u8; 32], origin: &str) -> Option<Signer> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok()?;
    Some(Signer::new(
        mac.chain_update("muster log key")
            .chain_update(salt)
            .finalize()
            .into_bytes()
            .into(),
        origin,
    ))
}
