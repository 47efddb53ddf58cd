//! Adds the files of a folder to a new task, as its sealed tests.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use walkdir::WalkDir;

use crate::checkout::git;

/// What tools and file managers leave in a folder.
const CLUTTER: &[&str] = &[
    ".git",
    ".DS_Store",
    "__pycache__",
    ".pytest_cache",
    "node_modules",
];

#[derive(Serialize)]
struct SealedFile {
    path: String,
    /// In base64.
    content: String,
}

/// `body` is the JSON of the request. `dir` is laid out as the project's folder is.
pub fn add_sealed_files(body: &str, dir: &Path) -> Result<String> {
    let files = read_files(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    ensure!(!files.is_empty(), "{} has no files to seal", dir.display());

    let tracked = git(&["-C", &dir.display().to_string(), "ls-files"]).unwrap_or_default();
    let is_in_this_repository = git(&["rev-parse", "--show-toplevel"])
        .is_ok_and(|root| dir.canonicalize().is_ok_and(|dir| dir.starts_with(root)));
    ensure!(
        tracked.is_empty() || !is_in_this_repository,
        "git tracks the files of {}, so an agent can read them; keep sealed tests elsewhere",
        dir.display()
    );

    let mut body: serde_json::Map<_, _> =
        serde_json::from_str(body).context("the task is not JSON")?;
    body.insert("sealed_files".into(), serde_json::to_value(files)?);
    Ok(serde_json::to_string(&body)?)
}

fn read_files(dir: &Path) -> Result<Vec<SealedFile>> {
    ensure!(dir.is_dir(), "it is not a folder");
    let entries = WalkDir::new(dir)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| !CLUTTER.iter().any(|name| entry.file_name() == *name));

    let mut files = Vec::new();
    for entry in entries {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(SealedFile {
                path: entry.path().strip_prefix(dir)?.display().to_string(),
                content: BASE64_STANDARD.encode(fs::read(entry.path())?),
            });
        }
    }
    Ok(files)
}
