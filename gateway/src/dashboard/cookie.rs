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

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;
    use http::header::{COOKIE, SET_COOKIE};

    use super::*;

    const NOW: DateTime<Utc> = DateTime::UNIX_EPOCH;

    fn replica(service_key: &str) -> SessionCookies {
        SessionCookies::new(service_key, None)
    }

    /// A `Set-Cookie` header, in its two parts.
    struct SetCookie {
        name_and_value: String,
        attributes: String,
    }

    impl SetCookie {
        fn of(jar: impl IntoResponse) -> Self {
            let response = jar.into_response();
            let header = response.headers()[SET_COOKIE].to_str().unwrap();
            let (name_and_value, attributes) = header.split_once("; ").unwrap();

            SetCookie {
                name_and_value: name_and_value.into(),
                attributes: attributes.into(),
            }
        }

        /// The headers with which a browser sends the cookie back.
        fn sent_back(&self) -> HeaderMap {
            let cookies = format!("theme=dark; {}", self.name_and_value);
            HeaderMap::from_iter([(COOKIE, cookies.parse().unwrap())])
        }
    }

    fn sign_in() -> SetCookie {
        SetCookie::of(replica("service key").start("the_persons_key", NOW))
    }

    #[test]
    fn the_cookie_hides_the_key_from_scripts_and_other_sites_for_a_week() {
        let cookie = sign_in();

        assert!(cookie.name_and_value.starts_with("muster_session="));
        assert!(!cookie.name_and_value.contains("the_persons_key"));
        assert_eq!(
            cookie.attributes,
            "HttpOnly; SameSite=Lax; Path=/; Max-Age=604800"
        );
    }

    #[test]
    fn the_cookie_is_secure_if_the_public_url_is_https() {
        let is_secure = |url| {
            let jar = SessionCookies::new("service key", Some(url)).start("key", NOW);
            SetCookie::of(jar).attributes.contains("Secure")
        };

        assert!(is_secure("https://muster.test"));
        assert!(!is_secure("http://muster.test"));
    }

    #[test]
    fn only_a_replica_with_the_same_service_key_opens_the_cookie() {
        let headers = sign_in().sent_back();

        assert_eq!(
            replica("service key").open(&headers, NOW).unwrap().key,
            "the_persons_key"
        );
        assert!(replica("another key").open(&headers, NOW).is_none());
    }

    #[test]
    fn a_session_ends_even_if_the_browser_keeps_the_cookie() {
        let headers = sign_in().sent_back();
        let is_open_after = |age| replica("service key").open(&headers, NOW + age).is_some();

        assert!(is_open_after(LIFETIME - Duration::from_secs(1)));
        assert!(!is_open_after(LIFETIME));
    }

    #[test]
    fn each_session_has_a_form_token_of_its_own() {
        let new_token = || {
            let session = replica("service key").open(&sign_in().sent_back(), NOW);
            session.unwrap().form_token
        };

        assert_ne!(new_token(), new_token());
    }

    #[test]
    fn signing_out_leaves_no_session() {
        let cookies = replica("service key");
        let cookie = SetCookie::of(cookies.end());

        assert!(cookie.attributes.ends_with("Path=/; Max-Age=0"));
        assert!(cookies.open(&cookie.sent_back(), NOW).is_none());
    }
}
