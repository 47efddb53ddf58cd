//! Decodes a document that declares its charset: a test report, or the body of an HTTP answer.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Decodes `bytes` in the charset that was declared for them, which is UTF-8 if none was.
///
/// As the Encoding Standard has it, a byte order mark outranks the declaration and is removed, and
/// bytes that are not text become U+FFFD. The error says that the charset is unknown.
pub fn decode<'a>(bytes: &'a [u8], charset: Option<&str>) -> Result<Cow<'a, str>, String> {
    let encoding = match charset {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| format!("it declares an unknown charset, {label}"))?,
        None => UTF_8,
    };

    let (text, _, _) = encoding.decode(bytes);
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_declared_charset_is_used() {
        assert_eq!(decode(b"caf\xe9", Some("ISO-8859-1")).unwrap(), "café");
    }

    #[test]
    fn text_that_declares_nothing_is_utf_8() {
        assert_eq!(decode(b"caf\xc3\xa9 \xe9", None).unwrap(), "café \u{fffd}");
    }

    #[test]
    fn a_byte_order_mark_is_removed() {
        assert_eq!(decode(b"\xef\xbb\xbf{}", None).unwrap(), "{}");
    }

    #[test]
    fn an_unknown_charset_is_refused() {
        assert_eq!(
            decode(b"text", Some("runes")).unwrap_err(),
            "it declares an unknown charset, runes"
        );
    }
}
