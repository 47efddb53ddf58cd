//! Page sizes and page tokens. A token is the last row's key, so that a page costs the same wherever it lies.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::{Error, Result};

/// Keeps a page of large rows under the 4 MiB that gRPC clients accept by default.
pub const MAX_PAGE_BYTES: usize = 3 << 20;

pub struct Page<K> {
    pub size: usize,
    /// The key of the last row of the page before.
    pub after: Option<K>,
}

impl<K: FromStr + ToString> Page<K> {
    pub fn new(size: i32, token: &str) -> Result<Self> {
        let key = || {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            if text.contains('\0') {
                None
            } else {
                text.parse().ok()
            }
        };
        let after = match token {
            "" => None,
            _ => Some(key().ok_or_else(|| {
                Error::invalid("page_token", "is not a next_page_token of this list")
            })?),
        };
        Ok(Page {
            size: usize::try_from(size)
                .ok()
                .filter(|size| *size > 0)
                .unwrap_or(100),
            after,
        })
    }

    /// How many rows to fetch: the extra one shows whether there is a next page.
    pub fn limit(&self) -> i64 {
        self.size as i64 + 1
    }

    /// Drops the extra row, and returns the next page's token.
    pub fn finish<T>(&self, rows: &mut Vec<T>, key: impl Fn(&T) -> K) -> String {
        let more = rows.len() > self.size;
        rows.truncate(self.size);
        rows.last()
            .filter(|_| more)
            .map(|last| Self::token(&key(last)))
            .unwrap_or_default()
    }

    pub fn token(key: &K) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(key.to_string())
    }
}
