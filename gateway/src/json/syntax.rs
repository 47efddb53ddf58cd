//! Opens JSON one level at a time. A general tree would lose repeated keys and the spelling of numbers, and refuse
//! lone surrogates without saying where they are.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 32;

pub enum Node<'a> {
    Null,
    Bool(bool),
    /// As it was written.
    Number(&'a str),
    Text(Cow<'a, str>),
    List(Vec<&'a RawValue>),
    Object(Vec<Entry<'a>>),
}

pub type Entry<'a> = (Cow<'a, str>, &'a RawValue);

impl<'a> Node<'a> {
    /// Opens a value that [`parse`] has found well formed.
    pub fn open(raw: &'a RawValue) -> Self {
        let text = raw.get();
        match text.as_bytes().first() {
            Some(b'n') | None => Node::Null,
            Some(b't' | b'f') => Node::Bool(text == "true"),
            Some(b'"') => Node::Text(
                serde_json::from_str(text)
                    .map(|Lossy(text)| text)
                    .unwrap_or_default(),
            ),
            Some(b'[') => Node::List(serde_json::from_str(text).unwrap_or_default()),
            Some(b'{') => Node::Object(
                serde_json::from_str(text)
                    .map(|Entries(entries)| entries)
                    .unwrap_or_default(),
            ),
            Some(_) => Node::Number(text),
        }
    }

    /// What it is, for an error message.
    pub fn describe(&self) -> String {
        match self {
            Node::Null => "null".into(),
            Node::Bool(value) => value.to_string(),
            Node::Number(NOT_FINITE) => "NaN or Infinity".into(),
            Node::Number(text) => text.chars().take(40).collect(),
            Node::Text(text) => muster_proto::faults::excerpt(text),
            Node::List(_) => "a list".into(),
            Node::Object(_) => "an object".into(),
        }
    }
}

/// Stands for the `NaN` and `Infinity` that Python writes. As a number that overflows it gets an error with a path.
const NOT_FINITE: &str = "1e9999";

/// Checks a whole document and shows its root to `read`. An error is the problem with the document.
pub fn parse<T>(text: &str, read: impl FnOnce(Node<'_>) -> T) -> Result<T, String> {
    let text = scan(text)?;
    let root = serde_json::from_str(&text)
        .map_err(|error| format!("is not valid JSON: {error}{}", slip(&text, &error)))?;
    Ok(read(Node::open(root)))
}

/// Names the usual causes of a syntax error, which the parser describes only by what it expected.
fn slip(text: &str, error: &serde_json::Error) -> &'static str {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let (before, rest) = text
        .split_at_checked(line_start + error.column().saturating_sub(1))
        .unwrap_or_default();
    match rest.chars().next() {
        Some('}' | ']') if before.trim_end().ends_with(',') => "; remove the trailing comma",
        Some('`') => "; remove the Markdown fence around it",
        Some('/' | '#') => "; JSON has no comments",
        Some('\'' | '“' | '”') => "; strings take straight double quotes",
        _ => "",
    }
}

/// Limits the nesting, and replaces what [`NOT_FINITE`] stands for.
fn scan(text: &str) -> Result<Cow<'_, str>, String> {
    let bytes = text.as_bytes();
    let (mut patched, mut copied) = (String::new(), 0);
    let (mut at, mut depth, mut in_string) = (0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => at += 1,
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DEPTH => {
                return Err(format!("is nested more than {MAX_DEPTH} levels deep"));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'N' | b'I' | b'-' if at >= copied => {
                if let Some(word) = ["NaN", "Infinity", "-Infinity"]
                    .iter()
                    .find(|word| text[at..].starts_with(**word))
                {
                    patched.extend([&text[copied..at], NOT_FINITE]);
                    copied = at + word.len();
                }
            }
            _ => {}
        }
        at += 1;
    }
    Ok(if copied == 0 {
        text.into()
    } else {
        (patched + &text[copied..]).into()
    })
}

/// A string in which each lone surrogate has become U+FFFD.
struct Lossy<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Lossy<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json gives WTF-8, in which a surrogate is three bytes that begin with 0xED.
        deserializer.deserialize_bytes(Lossy("".into()))
    }
}

impl<'de> Visitor<'de> for Lossy<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, unescaped: &'de [u8]) -> Result<Self, E> {
        Ok(Lossy(String::from_utf8_lossy(unescaped)))
    }

    fn visit_bytes<E>(self, wtf8: &[u8]) -> Result<Self, E> {
        let pieces = wtf8.utf8_chunks().flat_map(|chunk| {
            [
                chunk.valid(),
                if chunk.invalid().first() == Some(&0xed) {
                    "\u{fffd}"
                } else {
                    ""
                },
            ]
        });
        Ok(Lossy(pieces.collect::<String>().into()))
    }
}

/// An object's entries in order, repeated keys included.
struct Entries<'a>(Vec<Entry<'a>>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Lossy(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
