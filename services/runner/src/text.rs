//! Decodes a document that declares its charset: a test report, or the body of an HTTP answer.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Decodes `bytes` in their declared charset, which is UTF-8 unless a known one was declared.
///
/// As the Encoding Standard has it, a byte order mark outranks the declaration and is removed, and
/// bytes that are not text become U+FFFD.
pub fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Cow<'a, str> {
    let declared = charset.and_then(|label| Encoding::for_label(label.as_bytes()));

    let (text, _, _) = declared.unwrap_or(UTF_8).decode(bytes);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_declared_charset_is_used() {
        assert_eq!(decode(b"caf\xe9", Some("ISO-8859-1")), "café");
    }

    #[test]
    fn text_that_declares_nothing_is_utf_8() {
        assert_eq!(decode(b"caf\xc3\xa9 \xe9", None), "café \u{fffd}");
    }

    #[test]
    fn a_byte_order_mark_is_removed() {
        assert_eq!(decode(b"\xef\xbb\xbf{}", None), "{}");
    }

    #[test]
    fn an_unknown_charset_counts_as_none() {
        assert_eq!(decode(b"caf\xc3\xa9", Some("binary")), "café");
    }
}
