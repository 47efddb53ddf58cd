//! From the bytes on the wire to text, whichever way a client or a shell encoded them.

use std::{io::Read, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::{HeaderMap, header::CONTENT_ENCODING};
use http_body_util::BodyExt;
use muster_common::{
    Error, Result,
    load::{BodyBudget, Load},
};

/// The body after decompression, which `limit` applies to.
pub async fn read<'a>(
    load: &'a Load,
    headers: &HeaderMap,
    mut body: Body,
    limit: usize,
) -> Result<(Bytes, BodyBudget<'a>)> {
    let (bytes, mut held) = match load.read(&mut body, limit).await {
        Ok(read) => read,
        Err(error) => {
            // A client that is still sending would see a reset connection instead of our answer.
            let drain = async { while let Some(Ok(_)) = body.frame().await {} };
            let _ = tokio::time::timeout(Duration::from_secs(1), drain).await;
            return Err(error);
        }
    };
    let encoding = headers
        .get(CONTENT_ENCODING)
        .map(|value| value.as_bytes().trim_ascii().to_ascii_lowercase());
    match encoding.as_deref() {
        // No JSON text begins with gzip's magic number, so the header is not needed.
        _ if bytes.starts_with(&[0x1f, 0x8b]) => Ok((
            gunzip(&bytes, limit, |len| load.hold(&mut held, len))?,
            held,
        )),
        None | Some(b"identity") => Ok((bytes, held)),
        Some(_) => Err(Error::invalid(
            "Content-Encoding",
            "can only be gzip, with a body that is gzip",
        )),
    }
}

fn gunzip(
    compressed: &[u8],
    limit: usize,
    mut hold: impl FnMut(usize) -> Result<()>,
) -> Result<Bytes> {
    let (mut decoder, mut plain) = (MultiGzDecoder::new(compressed), Vec::new());
    loop {
        match decoder.by_ref().take(64 << 10).read_to_end(&mut plain) {
            Ok(0) => return Ok(plain.into()),
            Ok(_) if plain.len() > limit => return Err(Error::too_large(limit)),
            Ok(_) => hold(plain.len())?,
            Err(_) => return Err(Error::invalid("", "is gzip that is damaged or cut short")),
        }
    }
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell writes it. An error is the problem with the body.
pub fn text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (units, []) => Ok(String::from_utf16_lossy(
            &units.iter().copied().map(unit).collect::<Vec<_>>(),
        )
        .into()),
        _ => Err("is UTF-16 that is cut short".into()),
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0, ..] | [_, 0, ..] => {
            Err("looks like UTF-16 or UTF-32; send UTF-8, or UTF-16 with a byte order mark".into())
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Ok(text.into()),
            Err(error) => Err(format!(
                "is not UTF-8 at byte {}; save or send it as UTF-8",
                error.valid_up_to()
            )),
        },
    }
}
