//! A settings file whose values can be read and replaced, whatever its format.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{json::JsonDocument, toml::TomlDocument};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// JSON, with any comments.
    Json,
    Toml,
}

/// A place in a document is the keys that lead to it. The parent of a place must be an object.
pub trait Document {
    fn value(&self) -> Result<Value>;
    fn set(&mut self, parents: &[String], key: &str, value: &Value) -> Result<()>;
    fn remove(&mut self, parents: &[String], key: &str) -> Result<()>;
    /// Adds an element to the list at a place.
    fn push(&mut self, parents: &[String], key: &str, value: &Value) -> Result<()>;
    fn remove_element(&mut self, parents: &[String], key: &str, index: usize) -> Result<()>;
    fn text(&self) -> String;
}

impl Format {
    /// The whole of a file, as an object.
    pub fn read(self, text: &str) -> Result<Value> {
        self.parse(text)?.value()
    }

    /// The text of a file after a change. It keeps any byte order mark.
    pub(super) fn rewrite(
        self,
        text: &str,
        change: impl FnOnce(&mut dyn Document) -> Result<()>,
    ) -> Result<String> {
        let mut document = self.parse(text)?;
        change(document.as_mut())?;

        let mark = text
            .chars()
            .next()
            .filter(|first| *first == BYTE_ORDER_MARK);
        Ok(String::from_iter(mark) + &document.text())
    }

    fn parse(self, text: &str) -> Result<Box<dyn Document>> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        Ok(match self {
            Format::Json => Box::new(JsonDocument::parse(text)?),
            Format::Toml => Box::new(TomlDocument::parse(text)?),
        })
    }
}
