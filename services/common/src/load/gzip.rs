//! Decompresses a body within a limit and a budget.

use std::io::Read;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;

use super::BodyBudget;
use crate::error::{Error, Result};

/// How much is decompressed between two checks of the limit.
const CHUNK_BYTES: u64 = 64 << 10;

/// Decompresses a chunk at a time, and after each makes `budget` cover the length so far.
pub fn gunzip(compressed: &[u8], limit: usize, budget: &mut BodyBudget<'_>) -> Result<Bytes> {
    let mut decoder = MultiGzDecoder::new(compressed);
    let mut plain = Vec::new();

    loop {
        let mut chunk = decoder.by_ref().take(CHUNK_BYTES);
        match chunk.read_to_end(&mut plain) {
            Ok(0) => return Ok(plain.into()),
            Ok(_) if plain.len() > limit => return Err(Error::too_large(limit)),
            Ok(_) => budget.cover(plain.len())?,
            Err(_) => return Err(Error::invalid("", "is gzip that is damaged or cut short")),
        }
    }
}
