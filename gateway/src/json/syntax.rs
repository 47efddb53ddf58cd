//! Opens JSON one level at a time. A general tree would lose repeated keys and the spelling of
//! numbers, and would refuse lone surrogates without saying where they are.

use std::{borrow::Cow, fmt};

use muster_proto::faults::excerpt;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 32;
/// The most entries of one list or object. An entry of two bytes takes many more once it is opened.
const MAX_ENTRIES: usize = 300_000;
/// How much of a number an error message repeats.
const MAX_QUOTED_NUMBER_CHARS: usize = 40;

/// What Python writes for numbers that are not finite. They are not JSON.
const NOT_FINITE_WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
/// Replaces each of those words. As a number that overflows, it gets an error with a path.
const NOT_FINITE: &str = "1e9999";

/// A JSON value whose children are still text.
pub enum Node<'a> {
    Null,
    Bool(bool),
    /// The number as it was written.
    Number(&'a str),
    Text(Cow<'a, str>),
    List(Vec<&'a RawValue>),
    /// The entries in order, repeated keys included.
    Object(Vec<Entry<'a>>),
}

pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub value: &'a RawValue,
}

impl<'a> Node<'a> {
    /// Opens a value that [`parse`] has found well formed, so nothing here can fail.
    pub fn open(raw: &'a RawValue) -> Self {
        let json = raw.get();
        match json.as_bytes().first() {
            Some(b'n') | None => Node::Null,
            Some(b't') => Node::Bool(true),
            Some(b'f') => Node::Bool(false),
            Some(b'"') => {
                let LossyString(text) = serde_json::from_str(json).unwrap_or_default();
                Node::Text(text)
            }
            Some(b'[') => Node::List(serde_json::from_str(json).unwrap_or_default()),
            Some(b'{') => {
                let Entries(entries) = serde_json::from_str(json).unwrap_or_default();
                Node::Object(entries)
            }
            Some(_) => Node::Number(json),
        }
    }

    /// The value as an error message names it.
    pub fn describe(&self) -> String {
        match self {
            Node::Null => "null".into(),
            Node::Bool(value) => value.to_string(),
            Node::Number(NOT_FINITE) => "NaN or Infinity".into(),
            Node::Number(text) => text.chars().take(MAX_QUOTED_NUMBER_CHARS).collect(),
            Node::Text(text) => excerpt(text),
            Node::List(_) => "a list".into(),
            Node::Object(_) => "an object".into(),
        }
    }
}

/// Checks a whole document, and shows its root to `read`. An error is the problem with the
/// document.
///
/// It takes a closure because the root can borrow from a patched copy of the text.
pub fn parse<T>(text: &str, read: impl FnOnce(Node<'_>) -> T) -> Result<T, String> {
    let text = prescan(text)?;
    let root = serde_json::from_str(&text).map_err(|error| match hint(&text, &error) {
        Some(hint) => format!("is not valid JSON: {error}; {hint}"),
        None => format!("is not valid JSON: {error}"),
    })?;

    Ok(read(Node::open(root)))
}

/// Names the usual causes of a syntax error, which the parser describes only by what it expected.
fn hint(text: &str, error: &serde_json::Error) -> Option<&'static str> {
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let line_start: usize = earlier_lines.map(str::len).sum();
    let position = line_start + error.column().saturating_sub(1);
    let (before, rest) = text.split_at_checked(position)?;

    match rest.chars().next()? {
        '}' | ']' if before.trim_end().ends_with(',') => Some("remove the trailing comma"),
        '`' => Some("remove the Markdown fence around it"),
        '/' | '#' => Some("JSON has no comments"),
        '\'' | '“' | '”' => Some("strings take straight double quotes"),
        _ => None,
    }
}

/// Limits the nesting and the entries, and replaces the [`NOT_FINITE_WORDS`], in one pass. It
/// copies the text only if there is such a word.
fn prescan(text: &str) -> Result<Cow<'_, str>, String> {
    let mut depth = 0;
    let mut commas_at_depth = [0; MAX_DEPTH + 1];
    let mut in_string = false;
    // `patched` stands for the text up to `patched_until`.
    let mut patched = String::new();
    let mut patched_until = 0;

    let mut position = 0;
    while let Some(&byte) = text.as_bytes().get(position) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => position += 1,
            _ if in_string => {}

            b'[' | b'{' if depth == MAX_DEPTH => {
                return Err(format!("is nested more than {MAX_DEPTH} levels deep"));
            }
            b'[' | b'{' => {
                depth += 1;
                commas_at_depth[depth] = 0;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),

            b',' if commas_at_depth[depth] + 1 == MAX_ENTRIES => {
                return Err(format!(
                    "has a list or an object of more than {MAX_ENTRIES} entries; send it in parts"
                ));
            }
            b',' => commas_at_depth[depth] += 1,

            b'N' | b'I' | b'-' if position >= patched_until => {
                if let Some(word) = leading_not_finite_word(&text[position..]) {
                    patched.push_str(&text[patched_until..position]);
                    patched.push_str(NOT_FINITE);
                    patched_until = position + word.len();
                }
            }
            _ => {}
        }
        position += 1;
    }

    if patched.is_empty() {
        return Ok(Cow::Borrowed(text));
    }
    patched.push_str(&text[patched_until..]);
    Ok(Cow::Owned(patched))
}

fn leading_not_finite_word(text: &str) -> Option<&'static str> {
    NOT_FINITE_WORDS
        .into_iter()
        .find(|word| text.starts_with(word))
}

/// A string in which each lone surrogate has become U+FFFD.
#[derive(Default)]
struct LossyString<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for LossyString<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json gives WTF-8, which can hold a lone surrogate.
        deserializer.deserialize_bytes(LossyStringVisitor)
    }
}

struct LossyStringVisitor;

impl<'de> Visitor<'de> for LossyStringVisitor {
    type Value = LossyString<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    /// Takes a string that has no escapes, and so no surrogates.
    fn visit_borrowed_bytes<E>(self, utf8: &'de [u8]) -> Result<Self::Value, E> {
        Ok(LossyString(String::from_utf8_lossy(utf8)))
    }

    fn visit_bytes<E>(self, wtf8: &[u8]) -> Result<Self::Value, E> {
        // A surrogate is three invalid bytes, of which only the first is 0xED.
        const SURROGATE_LEAD: u8 = 0xed;

        let mut text = String::with_capacity(wtf8.len());
        for chunk in wtf8.utf8_chunks() {
            text.push_str(chunk.valid());
            if chunk.invalid().first() == Some(&SURROGATE_LEAD) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(LossyString(text.into()))
    }
}

/// An object's entries in order, repeated keys included.
#[derive(Default)]
struct Entries<'a>(Vec<Entry<'a>>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor)
    }
}

struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Entries<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((LossyString(key), value)) = map.next_entry()? {
            entries.push(Entry { key, value });
        }
        Ok(Entries(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(json: &str) -> String {
        parse(json, |root| root.describe()).unwrap()
    }

    fn problem(json: &str) -> String {
        parse(json, |_root| ()).unwrap_err()
    }

    fn string(json: &str) -> String {
        let read = parse(json, |root| match root {
            Node::Text(text) => text.into_owned(),
            other => panic!("{} is not a string", other.describe()),
        });
        read.unwrap()
    }

    /// Each entry of an object, as `key=value`.
    fn entries(json: &str) -> Vec<String> {
        let show = |entry: &Entry<'_>| format!("{}={}", entry.key, entry.value);
        let read = parse(json, |root| match root {
            Node::Object(entries) => entries.iter().map(show).collect(),
            other => panic!("{} is not an object", other.describe()),
        });
        read.unwrap()
    }

    #[test]
    fn each_type_of_value_is_recognised() {
        assert_eq!(describe(" null "), "null");
        assert_eq!(describe("true"), "true");
        assert_eq!(describe("false"), "false");
        assert_eq!(describe(r#""a""#), r#""a""#);
        assert_eq!(describe("[1]"), "a list");
        assert_eq!(describe("\n{}"), "an object");
    }

    #[test]
    fn a_number_keeps_its_spelling() {
        assert_eq!(describe("-1.50e3"), "-1.50e3");
    }

    #[test]
    fn a_long_number_is_cut_short_in_a_message() {
        assert_eq!(
            describe(&"9".repeat(100)),
            "9".repeat(MAX_QUOTED_NUMBER_CHARS)
        );
    }

    #[test]
    fn an_object_keeps_its_order_and_its_repeated_keys() {
        assert_eq!(entries(r#"{"b":1,"a":[2],"b":3}"#), ["b=1", "a=[2]", "b=3"]);
    }

    #[test]
    fn a_string_without_escapes_is_not_copied() {
        let borrowed = parse(r#""plain""#, |root| {
            matches!(root, Node::Text(Cow::Borrowed(_)))
        });
        assert_eq!(borrowed, Ok(true));
    }

    #[test]
    fn escapes_and_surrogate_pairs_are_decoded() {
        assert_eq!(string(r#""a\n\"\u00e9\ud83d\ude00""#), "a\n\"é\u{1f600}");
    }

    #[test]
    fn each_lone_surrogate_becomes_one_replacement_character() {
        assert_eq!(string(r#""a\ud83db\ude00""#), "a\u{fffd}b\u{fffd}");
        assert_eq!(entries(r#"{"\ud83d":1}"#), ["\u{fffd}=1"]);
    }

    #[test]
    fn pythons_words_are_read_as_numbers_that_are_not_finite() {
        for word in NOT_FINITE_WORDS {
            assert_eq!(describe(word), "NaN or Infinity", "{word}");
        }
    }

    #[test]
    fn only_those_words_are_replaced_and_only_outside_strings() {
        let patched = prescan(r#"[NaN, -1, "a\"NaN", -Infinity, 2]"#).unwrap();
        assert_eq!(patched, r#"[1e9999, -1, "a\"NaN", 1e9999, 2]"#);
    }

    #[test]
    fn a_document_without_those_words_is_not_copied() {
        assert!(matches!(prescan(r#"{"NaN":-1}"#), Ok(Cow::Borrowed(_))));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);

        assert_eq!(describe(&nested(MAX_DEPTH)), "a list");
        assert_eq!(
            problem(&nested(MAX_DEPTH + 1)),
            "is nested more than 32 levels deep"
        );
    }

    #[test]
    fn neither_siblings_nor_brackets_in_strings_count_as_nesting() {
        assert_eq!(describe(&format!("[{}0]", "[],".repeat(100))), "a list");
        assert_eq!(describe(&format!(r#"["{}"]"#, "[".repeat(100))), "a list");
    }

    #[test]
    fn a_usual_mistake_is_named() {
        struct Case {
            json: &'static str,
            hint: &'static str,
        }
        let cases = [
            Case {
                json: r#"{"a":1,}"#,
                hint: "; remove the trailing comma",
            },
            Case {
                json: "[\n  1,\n]",
                hint: "; remove the trailing comma",
            },
            Case {
                json: "```json\n{}\n```",
                hint: "; remove the Markdown fence around it",
            },
            Case {
                json: "{\n// why\n}",
                hint: "; JSON has no comments",
            },
            Case {
                json: "{'a':1}",
                hint: "; strings take straight double quotes",
            },
            Case {
                json: "{“a”:1}",
                hint: "; strings take straight double quotes",
            },
        ];

        for Case { json, hint } in cases {
            let problem = problem(json);
            assert!(problem.ends_with(hint), "{json}: {problem}");
        }
    }

    #[test]
    fn any_other_mistake_is_only_located() {
        let expected = "is not valid JSON: trailing characters at line 2 column 1";
        assert_eq!(problem("{}\n{}"), expected);
    }
}
