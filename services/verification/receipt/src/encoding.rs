//! Decodes base64. Each function takes the name by which an error should call its input.

use base64::{Engine, prelude::BASE64_STANDARD};
use tlog_tiles::Hash;

use crate::error::{Error, Result};

pub(crate) fn decode_bytes(base64: &str, name: &'static str) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(base64)
        .map_err(|_| Error::Malformed(name))
}

pub(crate) fn decode_hashes(base64: &[String], name: &'static str) -> Result<Vec<Hash>> {
    base64
        .iter()
        .map(|hash| Hash::parse_hash(hash).map_err(|_| Error::Malformed(name)))
        .collect()
}
