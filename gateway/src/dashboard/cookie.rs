//! The session cookie. It holds the person's key, encrypted, so any replica can open it and
//! revoking the key ends the session.

use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM, Aad, Nonce, RandomizedNonceKey};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{DateTime, Utc};
use http::{HeaderMap, HeaderName, header};
use muster_common::{Error, Result, auth};
use serde::{Deserialize, Serialize};
use serde_json::json;

const NAME: &str = "muster_session";
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// What the cookie holds.
#[derive(Serialize, Deserialize)]
pub struct SessionData {
    pub key: String,
    /// A secret that the session's own forms carry, and forged ones lack.
    pub form_token: String,
    /// The session's end. `Max-Age` alone would not end a copy of the cookie.
    expires_at: DateTime<Utc>,
}

/// Issues and opens session cookies.
pub struct SessionCookies {
    key: [u8; 32],
    https_only: bool,
}

impl SessionCookies {
    /// Replicas that have the same `service_key` open each other's cookies.
    pub fn new(service_key: &str, public_url: Option<&str>) -> Self {
        SessionCookies {
            key: auth::hash(&format!("cookies {service_key}")),
            https_only: public_url.is_some_and(|url| url.starts_with("https:")),
        }
    }

    /// The part of a reply that signs the holder of `key` in.
    pub fn start(&self, key: &str, now: DateTime<Utc>) -> Result<[(HeaderName, String); 1]> {
        let session = SessionData {
            key: key.into(),
            form_token: auth::generate("form"),
            expires_at: now + LIFETIME,
        };
        self.set(json!(session).to_string(), LIFETIME)
    }

    /// The part of a reply that removes the cookie from the browser.
    pub fn end(&self) -> Result<[(HeaderName, String); 1]> {
        self.set(String::new(), Duration::ZERO)
    }

    /// The session of a request, if it has one that has not ended.
    pub fn open(&self, headers: &HeaderMap, now: DateTime<Utc>) -> Option<SessionData> {
        let session = headers
            .get_all(header::COOKIE)
            .into_iter()
            .flat_map(|line| line.to_str().unwrap_or_default().split(';'))
            .filter_map(|cookie| cookie.trim().strip_prefix(NAME)?.strip_prefix('='))
            .find_map(|cookie| self.unseal(cookie))?;

        if now >= session.expires_at {
            return None;
        }
        Some(session)
    }

    fn set(&self, value: String, max_age: Duration) -> Result<[(HeaderName, String); 1]> {
        let mut sealed = value.into_bytes();
        let nonce = self
            .cipher()?
            .seal_in_place_append_tag(Aad::empty(), &mut sealed)
            .map_err(Error::internal)?;
        let value = BASE64_URL_SAFE_NO_PAD.encode([nonce.as_ref(), &sealed[..]].concat());

        let age = max_age.as_secs();
        let secure = if self.https_only { "; Secure" } else { "" };
        let cookie =
            format!("{NAME}={value}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
        Ok([(header::SET_COOKIE, cookie)])
    }

    fn unseal(&self, cookie: &str) -> Option<SessionData> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?;
        let (nonce, sealed) = bytes.split_at_mut_checked(12)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let plain = self
            .cipher()
            .ok()?
            .open_in_place(nonce, Aad::empty(), sealed)
            .ok()?;
        serde_json::from_slice(plain).ok()
    }

    fn cipher(&self) -> Result<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.key).map_err(Error::internal)
    }
}
