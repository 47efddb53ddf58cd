//! Decodes base64. Each function takes the name by which an error should call its input.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use tlog_tiles::Hash;

use crate::error::{Error, Result};

const ANY_PADDING: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
const STANDARD: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, ANY_PADDING);
const URL_SAFE: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, ANY_PADDING);

/// Decodes a field of an envelope, for which DSSE allows either alphabet.
pub(crate) fn decode_envelope_field(base64: &str, name: &'static str) -> Result<Vec<u8>> {
    STANDARD
        .decode(base64)
        .or_else(|_| URL_SAFE.decode(base64))
        .map_err(|_| Error::Malformed(name))
}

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
