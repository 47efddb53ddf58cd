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
