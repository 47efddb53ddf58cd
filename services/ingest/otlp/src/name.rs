//! The names that are stored. They are users' text, so each is checked and bounded here.

use serde::{Deserialize, Serialize};

/// The longest name of a tool, server or skill in characters, with its prefix.
const MAX_NAME: usize = 120;

/// The longest name of a model in characters.
const MAX_MODEL: usize = 200;

/// What a name from a private field may hold besides letters and digits.
const NAME_PUNCTUATION: &str = "-_.:";

/// A name with its prefix, such as `mcp:crm`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name(String);

impl Name {
    pub fn server(name: &str) -> Option<Name> {
        Name::new("mcp:", name)
    }

    pub fn skill(name: &str) -> Option<Name> {
        Name::new("skill:", name)
    }

    pub fn tool(name: &str) -> Option<Name> {
        Name::new("tool:", name)
    }

    /// Clients report a call of a tool that does not exist as built in, in the model's own words.
    pub fn builtin(name: &str) -> Option<Name> {
        Name::new("builtin:", name).filter(|_| looks_like_a_name(name.trim()))
    }

    fn new(prefix: &str, name: &str) -> Option<Name> {
        let name = clean(name, MAX_NAME - prefix.len())?;
        Some(Name([prefix, name].concat()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A model's name, which is empty if the client gave none that can be stored.
pub fn model(name: Option<&str>) -> String {
    let name = name.and_then(|name| clean(name, MAX_MODEL));
    name.unwrap_or_default().to_owned()
}

/// Whether text that may be private is one short word, rather than prose, a path or an address.
pub fn looks_like_a_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || NAME_PUNCTUATION.contains(c);
    text.chars().count() <= MAX_NAME && text.chars().all(is_allowed)
}

/// Splits a name like `mcp__crm__lookup` into its server and its tool.
pub fn split_mcp(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?.split_once("__")
}

fn clean(name: &str, max_chars: usize) -> Option<&str> {
    let name = name.trim();
    if name.is_empty() || name.contains(char::is_control) {
        return None;
    }
    match name.char_indices().nth(max_chars) {
        Some((end, _)) => Some(name[..end].trim_end()),
        None => Some(name),
    }
}
