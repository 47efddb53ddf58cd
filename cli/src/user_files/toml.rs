//! A TOML file that keeps its comments and its layout when it is changed.

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike, ser::ValueSerializer};

use super::document::Document;

const NO_LISTS: &str = "Muster adds to no list in a TOML file";

pub struct TomlDocument {
    document: DocumentMut,
    /// The parser drops carriage returns.
    has_crlf: bool,
}

impl TomlDocument {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own error would quote a line that may hold a key.
        let document = text.parse().map_err(|error: toml_edit::TomlError| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text
                .bytes()
                .take(start)
                .filter(|byte| *byte == b'\n')
                .count()
                + 1;
            anyhow!("{} on line {line}", error.message())
        })?;

        Ok(TomlDocument {
            document,
            has_crlf: text.contains("\r\n"),
        })
    }

    fn table(&mut self, path: &[String]) -> Result<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in path {
            if !table.contains_key(key) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }
            table = table
                .get_mut(key)
                .and_then(Item::as_table_like_mut)
                .with_context(|| format!("its {key} is not a table"))?;
        }
        Ok(table)
    }
}

impl Document for TomlDocument {
    fn value(&self) -> Result<Value> {
        Ok(toml_edit::de::from_document(self.document.clone())?)
    }

    fn set(&mut self, parents: &[String], key: &str, value: &Value) -> Result<()> {
        let mut value = value.serialize(ValueSerializer::new())?;
        let table = self.table(parents)?;

        // A value that is replaced in its place keeps the comments around it.
        if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        } else if let toml_edit::Value::InlineTable(fields) = value {
            table.insert(key, Item::Table(fields.into_table()));
        } else {
            table.insert(key, Item::Value(value));
        }
        Ok(())
    }

    fn remove(&mut self, parents: &[String], key: &str) -> Result<()> {
        self.table(parents)?.remove(key);
        Ok(())
    }

    fn push(&mut self, _: &[String], _: &str, _: &Value) -> Result<()> {
        bail!(NO_LISTS)
    }

    fn remove_element(&mut self, _: &[String], _: &str, _: usize) -> Result<()> {
        bail!(NO_LISTS)
    }

    fn text(&self) -> String {
        let text = self.document.to_string();
        if self.has_crlf {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        }
    }
}
