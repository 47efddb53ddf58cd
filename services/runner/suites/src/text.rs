//! Small jobs on text: decoding it, taking its colours out, and cutting it to size.

use std::{borrow::Cow, sync::LazyLock};

use encoding_rs::{Encoding, UTF_8};
use regex::Regex;

/// How many names a sentence lists before it only counts the rest.
const MAX_NAMES_LISTED: usize = 8;
/// How many characters of each name it shows.
const MAX_NAME_CHARS: usize = 200;

/// A terminal's colour code. XML cannot hold its escape character, so each tool spells that in a
/// way of its own.
static COLOUR_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\x1b|#x1B|&#x1[bB];|&#27;|\u{fffd}|␛)\[[0-9;?]*[A-Za-z]"));

/// Compiles one of this crate's own patterns.
#[allow(clippy::expect_used, reason = "each pattern is a tested constant")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    COLOUR_CODE.replace_all(text, "")
}

/// The first `count` characters of `text`, or all of it if it has fewer.
pub fn first_chars(text: &str, count: usize) -> &str {
    match text.char_indices().nth(count) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// The last `count` lines of `text`.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// A sentence that lists the first few of `names` after `heading`, if there are any.
pub fn list_names<'a>(heading: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names: Vec<_> = names
        .into_iter()
        .map(|name| first_chars(name, MAX_NAME_CHARS))
        .collect();
    if names.is_empty() {
        return None;
    }

    let (listed, rest) = names.split_at(names.len().min(MAX_NAMES_LISTED));
    let listed = listed.join(", ");
    match rest.len() {
        0 => Some(format!("{heading}: {listed}.")),
        more => Some(format!("{heading}: {listed} and {more} more.")),
    }
}

/// Joins the parts that are not empty.
pub(crate) fn join_parts<'a>(parts: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(separator)
}

/// Writes text as one word of a shell script.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "-_./=@".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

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
    fn colours_go_however_they_are_spelled() {
        let coloured = "\x1b[1;31ma#x1B[0mb&#27;[32mc\u{fffd}[39m [1m]";

        assert_eq!(without_colours(coloured), "abc [1m]");
    }

    #[test]
    fn no_names_make_no_sentence() {
        assert_eq!(list_names("Failing", []), None);
    }

    #[test]
    fn names_beyond_the_eighth_are_only_counted() {
        assert_eq!(
            list_names("Failing", ["a"; 10]).unwrap(),
            "Failing: a, a, a, a, a, a, a, a and 2 more."
        );
    }

    #[test]
    fn a_word_is_quoted_only_if_the_shell_would_read_it() {
        assert_eq!(shell_word("tests/a.txt"), "tests/a.txt");
        assert_eq!(shell_word("jo's $dir"), r"'jo'\''s $dir'");
    }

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
