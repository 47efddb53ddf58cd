//! A reply from either transport, and assertions about replies.

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::{pluck, text};

#[derive(Debug)]
pub struct Reply {
    /// Over gRPC, this is the HTTP status that stands for the code. It is 0 when the server could
    /// not be reached.
    pub status: u16,
    pub body: Value,
    pub headers: HeaderMap,
}

impl Reply {
    /// The code of the error. It is empty if the reply is no error.
    pub fn code(&self) -> &str {
        self.body["error"]["code"].as_str().unwrap_or_default()
    }

    /// Asserts the status and the code of an error.
    #[track_caller]
    pub fn assert_refused(&self, status: u16, code: &str) -> &Self {
        assert_eq!((self.status, self.code()), (status, code), "{}", self.body);
        self
    }

    /// Asserts that the reply is a 400, and returns the paths of the fields that it names, sorted.
    #[track_caller]
    pub fn invalid_fields(&self) -> Vec<String> {
        self.assert_refused(400, "invalid_argument");

        let mut paths: Vec<String> = pluck(&self.body["error"]["fields"], "path")
            .iter()
            .map(|path| text(path).into())
            .collect();
        paths.sort();
        paths
    }

    /// The `Retry-After` header, in seconds.
    pub fn retry_after(&self) -> u64 {
        let header = self.headers["retry-after"].to_str().unwrap();
        header.parse().unwrap()
    }
}

/// Asserts a check's verdict, and that its detail holds these words.
#[track_caller]
pub fn assert_verdict(check: &Value, verdict: &str, words: &str) {
    assert!(
        check["verdict"] == verdict && text(&check["detail"]).contains(words),
        "wanted {verdict} with {words:?}: {check:#}"
    );
}
