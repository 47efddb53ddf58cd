//! The record of what `connect` has changed, from which `disconnect` undoes it.
//!
//! It holds copies of settings files, and so only its owner can read it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    api::profiles,
    coding_clients::ClientName,
    files::write_private,
    user_files::{
        draft::{self, Draft},
        edit::Record,
    },
};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Journal {
    /// Oldest first.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    pub client: ClientName,
    pub part: Part,
    /// The root of the repository that it is for. `None` is for all of the user's work.
    pub repository: Option<PathBuf>,
    pub record: Record,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Telemetry,
    McpServer,
    Skill,
    Hook {
        enforce: bool,
    },
    /// Has git ignore one of the other files.
    Exclusion,
}

impl Part {
    pub fn label(self) -> &'static str {
        match self {
            Part::Telemetry => "telemetry",
            Part::McpServer => "Muster's MCP server",
            Part::Skill => "Muster's skill",
            Part::Hook { .. } => "the stop hook",
            Part::Exclusion => "a line that keeps the tree clean",
        }
    }
}

impl Entry {
    pub fn file(&self) -> &Path {
        &self.record.edit.file
    }
}

impl Journal {
    pub fn load() -> Result<Journal> {
        let path = path()?;
        let read = || match draft::read(&path)? {
            Some(text) => Ok::<_, anyhow::Error>(serde_json::from_str(&text)?),
            None => Ok(Journal::default()),
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn save(&self) -> Result<()> {
        write_private(&path()?, &serde_json::to_string_pretty(self)?)
    }

    pub fn of(&self, client: ClientName) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.client == client)
    }

    /// Undoes the chosen entries in the draft, newest first, and forgets them.
    ///
    /// One that cannot be undone stays, and the reason is returned.
    pub fn undo(&mut self, draft: &mut Draft, is_chosen: impl Fn(&Entry) -> bool) -> Vec<String> {
        let mut problems = Vec::new();

        for index in (0..self.entries.len()).rev() {
            let entry = &self.entries[index];
            if !is_chosen(entry) {
                continue;
            }
            match draft.undo(&entry.record) {
                Ok(()) => {
                    self.entries.remove(index);
                }
                Err(error) => problems.push(left_alone(entry.file(), &error)),
            }
        }
        problems
    }
}

/// Says that a file could not be changed.
pub fn left_alone(file: &Path, cause: &anyhow::Error) -> String {
    format!(
        "{} was left alone: {cause:#}. Mend it, and run this again.",
        file.display()
    )
}

fn path() -> Result<PathBuf> {
    Ok(profiles::path()?.with_file_name("connections.json"))
}
