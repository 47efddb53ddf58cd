//! The session cookie. It holds the person's key, encrypted, so any replica can open it and
//! revoking the key ends the session.

use std::time::Duration;

use axum_extra::extract::cookie::{Cookie, Key, PrivateCookieJar, SameSite};
use chrono::{DateTime, Utc};
use http::HeaderMap;
use muster_common::auth;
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
    key: Key,
    https_only: bool,
}

impl SessionCookies {
    /// Replicas that have the same `service_key` open each other's cookies.
    pub fn new(service_key: &str, public_url: Option<&str>) -> Self {
        // The jar's key is 64 bytes: one half signs, and the other encrypts.
        let halves = [
            auth::hash(&format!("signed cookies {service_key}")),
            auth::hash(&format!("cookies {service_key}")),
        ];

        SessionCookies {
            key: Key::from(halves.as_flattened()),
            https_only: public_url.is_some_and(|url| url.starts_with("https:")),
        }
    }

    /// The part of a reply that signs the holder of `key` in.
    pub fn start(&self, key: &str, now: DateTime<Utc>) -> PrivateCookieJar {
        let session = SessionData {
            key: key.into(),
            form_token: auth::generate("form"),
            expires_at: now + LIFETIME,
        };
        self.set(json!(session).to_string(), LIFETIME)
    }

    /// The part of a reply that removes the cookie from the browser.
    pub fn end(&self) -> PrivateCookieJar {
        self.set(String::new(), Duration::ZERO)
    }

    /// The session of a request, if it has one that has not ended.
    pub fn open(&self, headers: &HeaderMap, now: DateTime<Utc>) -> Option<SessionData> {
        let cookie = PrivateCookieJar::from_headers(headers, self.key.clone()).get(NAME)?;
        let session: SessionData = serde_json::from_str(cookie.value()).ok()?;

        if now >= session.expires_at {
            return None;
        }
        Some(session)
    }

    fn set(&self, value: String, max_age: Duration) -> PrivateCookieJar {
        let cookie = Cookie::build((NAME, value))
            .path("/")
            .max_age(max_age.try_into().unwrap_or_default())
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.https_only);

        PrivateCookieJar::new(self.key.clone()).add(cookie)
    }
}
