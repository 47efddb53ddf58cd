//! The state that the dashboard's handlers share.

use std::sync::{Arc, Mutex};

use muster_common::auth;
use secrecy::{ExposeSecret, SecretString};

use super::cookie::SessionCookies;
use crate::{settings::SignInLink, state::Gateway};

pub struct Dashboard {
    pub gateway: Arc<Gateway>,
    pub cookies: SessionCookies,
    /// The link, until it is used.
    sign_in_link: Mutex<Option<SignInLink>>,
}

impl Dashboard {
    pub fn new(gateway: Arc<Gateway>, sign_in_link: Option<SignInLink>) -> Self {
        let credential = gateway.backends.ingest.credential();
        let service_key = credential.to_str().unwrap_or_default();

        Dashboard {
            cookies: SessionCookies::new(service_key, gateway.public_url.as_deref()),
            gateway,
            sign_in_link: Mutex::new(sign_in_link),
        }
    }

    /// Uses up the sign-in link if `token` is its token, and returns its key.
    pub fn redeem_link(&self, token: &str) -> Option<SecretString> {
        let mut unused = self.sign_in_link.lock().ok()?;
        // Comparing hashes takes no longer for a token that is nearly right.
        let link =
            unused.take_if(|link| auth::hash(link.token.expose_secret()) == auth::hash(token))?;
        Some(link.key)
    }
}
