//! A change to one file, and the record with which it is undone.
//!
//! Records are stored, so add to their fields and never rename one.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Document, Format};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Edit {
    pub file: PathBuf,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Settings(Format, Vec<Setting>),
    /// A file that is all Muster's.
    Whole(String),
    /// A line at the end of the file.
    Line(String),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Setting {
    /// The keys that lead to the value.
    pub path: Vec<String>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Set(Value),
    /// Adds an element to a list.
    Push(Value),
    Remove,
}

/// An edit that was made. A file that did not exist has the text `None`.
#[derive(Clone, Deserialize, Serialize)]
pub struct Record {
    pub edit: Edit,
    before: Option<String>,
    after: String,
}

impl Setting {
    pub fn set(dotted_path: &str, value: impl Into<Value>) -> Self {
        Setting::at(dotted_path, Action::Set(value.into()))
    }

    pub fn push(dotted_path: &str, value: Value) -> Self {
        Setting::at(dotted_path, Action::Push(value))
    }

    pub fn remove(dotted_path: &str) -> Self {
        Setting::at(dotted_path, Action::Remove)
    }

    fn at(dotted_path: &str, action: Action) -> Self {
        let path = dotted_path.split('.').map(String::from).collect();
        Setting { path, action }
    }

    /// Whether a file's values have this setting.
    pub fn holds_in(&self, values: &Value) -> bool {
        let found = lookup(values, &self.path);
        match &self.action {
            Action::Set(value) => found == Some(value),
            Action::Push(value) => position_in(found, value).is_some(),
            Action::Remove => found.is_none(),
        }
    }

    fn apply(&self, document: &mut dyn Document) -> Result<()> {
        let Some((key, parents)) = self.path.split_last() else {
            return Ok(());
        };
        if self.holds_in(&document.value()?) {
            return Ok(());
        }

        match &self.action {
            Action::Set(value) => document.set(parents, key, value),
            Action::Push(value) => document.push(parents, key, value),
            Action::Remove => document.remove(parents, key),
        }
    }

    /// Puts back what `original` had, unless the user has changed the setting since. A key is
    /// taken out in any case.
    fn revert(&self, document: &mut dyn Document, original: &Value) -> Result<()> {
        let Some((key, parents)) = self.path.split_last() else {
            return Ok(());
        };
        let current = document.value()?;
        let is_ours = self.holds_in(&current) || self.has_left_key_in(&current);
        if !is_ours || self.holds_in(original) {
            return Ok(());
        }

        if let Action::Push(value) = &self.action {
            let index = position_in(lookup(&current, &self.path), value);
            document.remove_element(parents, key, index.unwrap_or_default())?;
        } else if let Some(previous) = lookup(original, &self.path) {
            document.set(parents, key, previous)?;
        } else {
            document.remove(parents, key)?;
        }
        self.remove_empty_containers(document, original)
    }

    /// Whether the place of this setting still holds a key that the setting put there.
    fn has_left_key_in(&self, values: &Value) -> bool {
        let Action::Set(ours) = &self.action else {
            return false;
        };
        let found = lookup(values, &self.path).and_then(authorization_in);
        found.is_some() && found == authorization_in(ours)
    }

    /// Removes the lists and the objects that were made for this setting, if they are now empty.
    fn remove_empty_containers(&self, document: &mut dyn Document, original: &Value) -> Result<()> {
        for length in (1..=self.path.len()).rev() {
            let path = &self.path[..length];
            let is_ours = lookup(original, path).is_none();

            if is_ours && lookup(&document.value()?, path).is_some_and(is_empty) {
                document.remove(&path[..length - 1], &path[length - 1])?;
            }
        }
        Ok(())
    }
}

impl Edit {
    /// Makes the edit to a file's text. The new text is the record's [`Record::after`].
    pub fn apply(&self, before: Option<String>) -> Result<Record> {
        let text = before.as_deref().unwrap_or_default();

        let after = match &self.change {
            Change::Settings(format, settings) => format.rewrite(text, |document| {
                settings
                    .iter()
                    .try_for_each(|setting| setting.apply(document))
            })?,
            Change::Whole(content) => {
                ensure!(before.is_none() || text == content, "it is not Muster's");
                content.clone()
            }
            Change::Line(_) if self.holds_in(text) => text.into(),
            Change::Line(line) if text.is_empty() || text.ends_with('\n') => {
                format!("{text}{line}\n")
            }
            Change::Line(line) => format!("{text}\n{line}\n"),
        };

        Ok(Record {
            edit: self.clone(),
            before,
            after,
        })
    }

    /// Whether a file with this text has all that the edit would give it.
    pub fn holds_in(&self, text: &str) -> bool {
        match &self.change {
            Change::Settings(format, settings) => format
                .read(text)
                .is_ok_and(|values| settings.iter().all(|setting| setting.holds_in(&values))),
            Change::Whole(content) => text == content,
            Change::Line(line) => text.lines().any(|one| one == line),
        }
    }
}

impl Record {
    pub fn after(&self) -> &str {
        &self.after
    }

    /// The file's text without the edit. A file that nobody has changed since is restored exactly.
    pub fn undo(&self, current: Option<String>) -> Result<Option<String>> {
        let Some(current) = current else {
            return Ok(None);
        };
        if current == self.after {
            return Ok(self.before.clone());
        }
        let before = self.before.as_deref().unwrap_or_default();

        let undone = match &self.edit.change {
            Change::Settings(format, settings) => {
                let original = format.read(before)?;
                format.rewrite(&current, |document| {
                    let mut last_first = settings.iter().rev();
                    last_first.try_for_each(|setting| setting.revert(document, &original))
                })?
            }
            Change::Line(line) if !self.edit.holds_in(before) => current
                .split_inclusive('\n')
                .filter(|one| one.trim_end() != line)
                .collect(),
            Change::Line(_) | Change::Whole(_) => current,
        };

        let has_nothing = undone
            .chars()
            .all(|one| one.is_whitespace() || "{}".contains(one));
        Ok((self.before.is_some() || !has_nothing).then_some(undone))
    }
}

pub fn lookup<'a>(values: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(values, |value, key| value.get(key))
}

/// The value of an `Authorization` header, at any depth.
fn authorization_in(value: &Value) -> Option<&Value> {
    let fields = value.as_object()?;
    fields
        .get("Authorization")
        .or_else(|| fields.values().find_map(authorization_in))
}

fn position_in(list: Option<&Value>, element: &Value) -> Option<usize> {
    list?.as_array()?.iter().position(|one| one == element)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit(format: Format, settings: Vec<Setting>) -> Edit {
        Edit {
            file: PathBuf::new(),
            change: Change::Settings(format, settings),
        }
    }

    fn json_edit() -> Edit {
        let settings = vec![
            Setting::set("env.ON", "1"),
            Setting::set("level", 2),
            Setting::remove("verbose"),
            Setting::push("hooks.Stop", json!({"command": "muster"})),
        ];
        edit(Format::Json, settings)
    }

    #[test]
    fn a_file_that_has_not_changed_since_is_restored_exactly() {
        for before in [
            "",
            "{}",
            "\u{feff}{\r\n\t\"level\":1, // mine\r\n\"verbose\":true,}",
        ] {
            let record = json_edit().apply(Some(before.into())).unwrap();

            assert!(json_edit().holds_in(record.after()), "{}", record.after());
            let undone = record.undo(Some(record.after().into())).unwrap();
            assert_eq!(undone.as_deref(), Some(before));
        }
    }

    #[test]
    fn what_the_user_has_changed_since_is_kept() {
        let before = "{\n  // mine\n  \"level\": 1,\n  \"verbose\": true\n}\n";
        let record = json_edit().apply(Some(before.into())).unwrap();
        let changed = record.after().replace("\"1\"", "\"0\"");

        let undone = record.undo(Some(changed)).unwrap().unwrap();

        let expected = json!({"env": {"ON": "0"}, "level": 1, "verbose": true});
        assert_eq!(Format::Json.read(&undone).unwrap(), expected);
        assert!(undone.contains("// mine"));
    }

    #[test]
    fn a_file_that_was_made_for_the_edit_goes_with_it() {
        let record = json_edit().apply(None).unwrap();
        let reformatted = format!("{}\n\n", record.after());

        assert_eq!(record.undo(Some(reformatted)).unwrap(), None);
    }

    #[test]
    fn toml_keeps_its_comments_and_its_line_ends() {
        let before =
            "# mine\r\nservers = { crm = { url = \"a\" } }\r\n[otel]\r\nmode = \"none\" # off\r\n";
        let settings = vec![
            Setting::set("otel.mode", "on"),
            Setting::set("servers.muster.url", "b"),
        ];
        let edit = edit(Format::Toml, settings);

        let record = edit.apply(Some(before.into())).unwrap();
        let undone = record
            .undo(Some(format!("{}[new]\r\n", record.after())))
            .unwrap()
            .unwrap();

        assert!(edit.holds_in(record.after()), "{}", record.after());
        assert!(record.after().contains("mode = \"on\" # off\r\n"));
        let expected = Format::Toml.read(&format!("{before}[new]\r\n")).unwrap();
        assert_eq!(Format::Toml.read(&undone).unwrap(), expected);
    }

    #[test]
    fn a_file_of_another_shape_is_refused() {
        for text in [
            "{\"a\": 1",
            "[]",
            "{\"env\": \"prod\"}",
            "{\"a\": 1 \"b\": 2}",
        ] {
            assert!(json_edit().apply(Some(text.into())).is_err(), "{text}");
        }
    }
}
