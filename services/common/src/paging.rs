//! Page sizes and page tokens.
//!
//! A token holds the key of a page's last row, so that a page costs the same wherever it lies.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::error::{Error, Result};

/// Keeps a page of large rows under the 4 MiB that gRPC clients accept by default.
pub const MAX_PAGE_BYTES: usize = 3 * 1024 * 1024;

const DEFAULT_PAGE_SIZE: usize = 100;

pub struct Page<K> {
    pub size: usize,
    /// The key of the last row of the page before.
    pub after: Option<K>,
}

impl<K: FromStr + ToString> Page<K> {
    /// Reads a request's `page_size` and `page_token`.
    pub fn new(size: i32, token: &str) -> Result<Self> {
        let size = match usize::try_from(size) {
            Ok(0) | Err(_) => DEFAULT_PAGE_SIZE,
            Ok(size) => size,
        };
        if token.is_empty() {
            return Ok(Page { size, after: None });
        }

        let key = Self::key_in(token)
            .ok_or_else(|| Error::invalid("page_token", "is not a next_page_token of this list"))?;
        Ok(Page {
            size,
            after: Some(key),
        })
    }

    /// How many rows to fetch: the extra one shows whether there is a next page.
    pub fn limit(&self) -> i64 {
        self.size as i64 + 1
    }

    /// Drops the extra row, and returns the next page's token, which is empty on the last page.
    pub fn finish<T>(&self, rows: &mut Vec<T>, key: impl Fn(&T) -> K) -> String {
        let has_next_page = rows.len() > self.size;
        rows.truncate(self.size);

        match rows.last() {
            Some(last) if has_next_page => Self::token(&key(last)),
            _ => String::new(),
        }
    }

    /// The token of the page that starts after `key`.
    pub fn token(key: &K) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(key.to_string())
    }

    fn key_in(token: &str) -> Option<K> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
        let text = String::from_utf8(bytes).ok()?;
        // Postgres refuses text with a NUL in it.
        if text.contains('\0') {
            return None;
        }
        text.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_starts_after_the_last_row_that_was_shown() {
        let mut rows = vec![10, 20, 30];
        let token = Page::new(2, "").unwrap().finish(&mut rows, |row| *row);

        assert_eq!(rows, [10, 20]);
        assert_eq!(Page::new(2, &token).unwrap().after, Some(20));
    }

    #[test]
    fn a_last_page_that_is_full_has_no_token() {
        let token = Page::new(2, "")
            .unwrap()
            .finish(&mut vec![10, 20], |row| *row);
        assert_eq!(token, "");
    }

    #[test]
    fn a_token_that_no_list_gave_is_refused() {
        let with_nul = Page::token(&"a\0b".to_owned());
        for token in ["not base64", with_nul.as_str()] {
            let error = Page::<String>::new(0, token).err().unwrap();
            assert_eq!(error.fields[0].path, "page_token", "{token}");
        }
    }
}
