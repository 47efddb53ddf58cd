//! The git repository that a command is run in, and the files that Muster keeps about it.
//!
//! Those files are inside `.git`, where they neither dirty the tree nor can be committed. Outside
//! a repository, they are in `.muster` in the working directory.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

use crate::api::ids::TaskId;

/// Runs git, and returns what it printed.
pub fn git(args: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(args)
        .output()
        .context("cannot run git")?;

    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

/// The path of a file inside `.git`, which may be elsewhere than in the working tree.
pub fn git_path(name: &str) -> Result<PathBuf> {
    git(&["rev-parse", "--git-path", name]).map(PathBuf::from)
}

/// The path of one of Muster's files. Its directory is created.
pub fn state_file(name: &str) -> Result<PathBuf> {
    let dir = state_dir();
    fs::create_dir_all(&dir)?;
    Ok(dir.join(name))
}

fn state_dir() -> PathBuf {
    git_path("muster").unwrap_or_else(|_| ".muster".into())
}

/// The task that was named, or else the one last created or taken here.
pub fn task_id(named: Option<String>) -> Result<TaskId> {
    named
        .or_else(|| fs::read_to_string(state_dir().join("task")).ok())
        .context("name a task: none was created or taken here")?
        .trim()
        .parse()
}

/// Makes a task the default of later commands. That is a convenience, so a failure is ignored.
pub fn remember_task(id: &TaskId) {
    if let Ok(file) = state_file("task") {
        let _ = fs::write(file, id.to_string());
    }
}
