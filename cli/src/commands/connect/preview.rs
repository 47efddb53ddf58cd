//! Says what `connect` is about to change. It shows no key, and no value of the user's.

use std::path::Path;

use super::{agent::ItemChanges, journal::Entry, plan::Plan};
use crate::user_files::{
    draft,
    edit::{Action, Change, Setting, lookup},
};

/// How many items are named.
const MAX_LISTED_ITEMS: usize = 10;

/// Stands for the key, also before there is one.
pub const HIDDEN_KEY: &str = "<the agent's key>";

pub fn files(plan: &Plan, key: &str) -> Vec<String> {
    let mut lines = Vec::new();

    for file in plan.draft.changed_files() {
        lines.push(format!("In {}:", file.display()));
        let count = lines.len();

        let entries = plan.journal.entries.iter();
        for entry in entries.filter(|entry| entry.file() == file) {
            let changes = changes_of(entry, file);
            lines.extend(
                changes
                    .iter()
                    .map(|line| format!("  {}", line.replace(key, HIDDEN_KEY))),
            );
        }
        if lines.len() == count {
            lines.push("  take out what an earlier run added".into());
        }
    }
    lines
}

/// The changes of an entry that the file does not have yet.
fn changes_of(entry: &Entry, file: &Path) -> Vec<String> {
    let edit = &entry.record.edit;
    let text = draft::read(file).ok().flatten().unwrap_or_default();
    if edit.holds_in(&text) {
        return Vec::new();
    }

    match &edit.change {
        Change::Whole(_) => vec![format!("write {}", entry.part.label())],
        Change::Line(line) => vec![format!("add the line {line}")],
        Change::Settings(format, settings) => {
            let values = format.read(&text).unwrap_or_default();
            let missing = settings.iter().filter(|setting| !setting.holds_in(&values));
            missing
                .map(|setting| describe(setting, lookup(&values, &setting.path).is_some()))
                .collect()
        }
    }
}

fn describe(setting: &Setting, has_value: bool) -> String {
    let path = setting.path.join(".");
    match &setting.action {
        Action::Set(value) if has_value => format!("change {path} to {value}"),
        Action::Set(value) => format!("set {path} to {value}"),
        Action::Push(value) => format!("add to {path}: {value}"),
        Action::Remove => format!("remove {path}"),
    }
}

pub fn items(changes: &ItemChanges) -> Vec<String> {
    let mut lines = Vec::new();
    if !changes.adopt.is_empty() {
        let ids: Vec<_> = changes.adopt.keys().cloned().collect();
        lines.push(format!("Adopt, to be judged by telemetry: {}", list(&ids)));
    }
    if !changes.remove.is_empty() {
        lines.push(format!("Remove, as uninstalled: {}", list(&changes.remove)));
    }
    if changes.left_out > 0 {
        lines.push(format!(
            "Leave out {} more, which an agent has no room for",
            changes.left_out
        ));
    }
    lines
}

fn list(ids: &[String]) -> String {
    if ids.len() <= MAX_LISTED_ITEMS {
        return ids.join(", ");
    }
    let rest = ids.len() - MAX_LISTED_ITEMS;
    format!("{}, and {rest} more", ids[..MAX_LISTED_ITEMS].join(", "))
}
