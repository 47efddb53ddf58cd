//! From the bytes on the wire to text, whichever way a client or a shell encoded them.

use std::{borrow::Cow, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, header::CONTENT_ENCODING};
use http_body_util::BodyExt;
use muster_common::{
    Error, Result,
    load::{BodyBudget, Load, Sender, gunzip},
};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// How long the rest of a refused body is read for.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A body as it was sent. Keep it for as long as anything that was made from it.
pub struct Received<'a> {
    bytes: Bytes,
    budget: BodyBudget<'a>,
    limit: usize,
}

/// Reads a body whole. `limit` applies before and after decompression.
pub async fn receive<'a>(
    load: &'a Load,
    sender: &Sender,
    mut body: Body,
    limit: usize,
) -> Result<Received<'a>> {
    match load.read(sender, &mut body, limit).await {
        Ok((bytes, budget)) => Ok(Received {
            bytes,
            budget,
            limit,
        }),
        Err(error) => {
            drain(body).await;
            Err(error)
        }
    }
}

impl Received<'_> {
    /// No JSON text begins with gzip's magic number, so the header is not needed.
    pub fn is_gzip(&self) -> bool {
        self.bytes.starts_with(&GZIP_MAGIC)
    }

    /// The most that the body can come to once it is decompressed.
    pub fn max_plain_bytes(&self) -> usize {
        if self.is_gzip() {
            self.limit
        } else {
            self.bytes.len()
        }
    }

    pub fn decompress(&mut self, headers: &HeaderMap) -> Result<Bytes> {
        if self.is_gzip() {
            return gunzip(&self.bytes, self.limit, &mut self.budget);
        }

        if let Some(encoding) = headers.get(CONTENT_ENCODING)
            && !encoding
                .as_bytes()
                .trim_ascii()
                .eq_ignore_ascii_case(b"identity")
        {
            let problem = "can only be gzip, with a body that is gzip";
            return Err(Error::invalid("Content-Encoding", problem));
        }
        Ok(self.bytes.clone())
    }
}

/// Discards the rest of a body. Otherwise a client that is still sending would see a reset
/// connection instead of our answer.
async fn drain(mut body: Body) {
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, discard).await;
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell writes it.
///
/// An error is the problem with the body, worded to follow its name. A general decoder would not
/// say which problem it is, or at which byte.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0, ..] | [_, 0, ..] => {
            Err("looks like UTF-16 or UTF-32; send UTF-8, or UTF-16 with a byte order mark".into())
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(rest).map(Cow::Borrowed),
    }
}

fn utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, remainder) = bytes.as_chunks();
    if !remainder.is_empty() {
        return Err("is UTF-16 that is cut short".into());
    }

    let units: Vec<u16> = pairs.iter().copied().map(to_unit).collect();
    Ok(String::from_utf16_lossy(&units))
}

fn utf8(bytes: &[u8]) -> Result<&str, String> {
    str::from_utf8(bytes).map_err(|error| {
        let position = error.valid_up_to();
        format!("is not UTF-8 at byte {position}; save or send it as UTF-8")
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use muster_common::{error::PAYLOAD_TOO_LARGE, load::Capacity};

    use super::*;

    const LIMIT: usize = 1024;

    fn gzip(plain: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    }

    async fn received(sent: Vec<u8>, encoding: Option<&str>) -> Result<Bytes> {
        let load = Load::new(Capacity {
            max_in_flight: 1,
            max_exports_in_flight: 1,
            read_timeout: Duration::from_secs(60),
        });
        let mut headers = HeaderMap::new();
        if let Some(encoding) = encoding {
            headers.insert(CONTENT_ENCODING, encoding.parse().unwrap());
        }

        let sender = Sender::new([127, 0, 0, 1].into(), &headers);
        let mut body = receive(&load, &sender, sent.into(), LIMIT).await?;
        body.decompress(&headers)
    }

    #[tokio::test]
    async fn gzip_is_decompressed_without_a_header() {
        assert_eq!(received(gzip(b"{}"), None).await.unwrap(), "{}");
    }

    #[tokio::test]
    async fn the_limit_applies_after_decompression() {
        assert!(received(gzip(&[b' '; LIMIT]), None).await.is_ok());

        let error = received(gzip(&[b' '; LIMIT + 1]), None).await.unwrap_err();
        assert_eq!(error.reason, PAYLOAD_TOO_LARGE);
    }

    #[tokio::test]
    async fn gzip_that_is_cut_short_is_refused() {
        let mut sent = gzip(b"{}");
        sent.pop();

        let error = received(sent, None).await.unwrap_err();
        assert_eq!(
            error.message,
            "the request is gzip that is damaged or cut short"
        );
    }

    #[tokio::test]
    async fn a_plain_body_can_declare_no_encoding_but_identity() {
        assert!(received(b"{}".into(), Some(" Identity")).await.is_ok());

        for encoding in ["gzip", "br"] {
            let error = received(b"{}".into(), Some(encoding)).await.unwrap_err();
            assert_eq!(error.fields[0].path, "Content-Encoding");
        }
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding_and_is_dropped() {
        assert_eq!(text(b"\xef\xbb\xbf{}").unwrap(), "{}");
        assert_eq!(text(b"\xff\xfe{\0}\0").unwrap(), "{}");
        assert_eq!(text(b"\xfe\xff\0{\0}").unwrap(), "{}");
    }

    #[test]
    fn utf16_needs_its_mark_and_whole_units() {
        assert!(
            text(b"{\0}\0")
                .unwrap_err()
                .starts_with("looks like UTF-16")
        );
        assert!(
            text(b"\0{\0}")
                .unwrap_err()
                .starts_with("looks like UTF-16")
        );
        assert_eq!(
            text(b"\xff\xfe{\0}").unwrap_err(),
            "is UTF-16 that is cut short"
        );
    }

    #[test]
    fn another_encoding_is_refused_at_its_first_bad_byte() {
        let problem = text(b"caf\xe9!").unwrap_err();
        assert_eq!(problem, "is not UTF-8 at byte 3; save or send it as UTF-8");
    }
}
