//! Edits to many files, which are kept in memory until all are written.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{
    Format,
    edit::{Change, Edit, Record},
};
use crate::files::write_private;

#[derive(Default)]
pub struct Draft {
    files: BTreeMap<PathBuf, DraftFile>,
}

/// A file that does not exist has the text `None`.
struct DraftFile {
    on_disk: Option<String>,
    text: Option<String>,
    /// The last change that was made or undone in it, which says what kind of file it is.
    last_change: Option<Change>,
}

impl DraftFile {
    /// Settings and lines that differ only in their order or their layout are the same.
    fn is_changed(&self) -> bool {
        match (&self.last_change, &self.on_disk, &self.text) {
            (Some(Change::Settings(format, _)), Some(old), Some(new)) => {
                format.read(old).ok() != format.read(new).ok()
            }
            (Some(Change::Line(_)), Some(old), Some(new)) => {
                BTreeSet::from_iter(old.lines()) != BTreeSet::from_iter(new.lines())
            }
            (_, old, new) => old != new,
        }
    }
}

impl Draft {
    /// The values in a settings file, as the draft has it so far.
    pub fn values(&mut self, path: &Path, format: Format) -> Result<Value> {
        format.read(self.file(path)?.text.as_deref().unwrap_or_default())
    }

    pub fn apply(&mut self, edit: &Edit) -> Result<Record> {
        let file = self.file_of(edit)?;
        let record = edit.apply(file.text.clone())?;
        file.text = Some(record.after().into());
        Ok(record)
    }

    pub fn undo(&mut self, record: &Record) -> Result<()> {
        let file = self.file_of(&record.edit)?;
        file.text = record.undo(file.text.clone())?;
        Ok(())
    }

    /// The files that writing the draft would change.
    pub fn changed_files(&self) -> impl Iterator<Item = &Path> {
        let changed = self.files.iter().filter(|(_, file)| file.is_changed());
        changed.map(|(path, _)| path.as_path())
    }

    /// Writes each changed file. Those in `secret` become readable by their owner alone.
    pub fn write(&self, secret: &[&Path]) -> Result<()> {
        for (path, file) in self.files.iter().filter(|(_, file)| file.is_changed()) {
            let written = match &file.text {
                Some(text) => write(path, text, secret.contains(&path.as_path())),
                None => remove(path),
            };
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn file_of(&mut self, edit: &Edit) -> Result<&mut DraftFile> {
        let file = self.file(&edit.file)?;
        file.last_change = Some(edit.change.clone());
        Ok(file)
    }

    fn file(&mut self, path: &Path) -> Result<&mut DraftFile> {
        if !self.files.contains_key(path) {
            let on_disk = read(path)?;
            let file = DraftFile {
                text: on_disk.clone(),
                on_disk,
                last_change: None,
            };
            self.files.insert(path.into(), file);
        }
        self.files.get_mut(path).context("a file was not read")
    }
}

/// The text of a file, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Writes through any link, since people link their settings to a folder of their own.
fn write(path: &Path, text: &str, is_secret: bool) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let old_metadata = fs::metadata(&target);

    write_private(&target, text)?;
    if let Ok(metadata) = old_metadata
        && !is_secret
    {
        fs::set_permissions(&target, metadata.permissions())?;
    }
    Ok(())
}

/// Removes a file, with the two folders above it if that leaves them empty.
fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path)?;
    for dir in path.ancestors().skip(1).take(2) {
        if fs::remove_dir(dir).is_err() {
            break;
        }
    }
    Ok(())
}
