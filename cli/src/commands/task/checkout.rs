//! The git repository that a command is run in, and what Muster notes about it.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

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

/// Within `.git`, where it neither dirties the tree nor can be committed. Outside a repository, the working directory.
pub fn note(name: &str) -> Result<PathBuf> {
    let dir =
        PathBuf::from(git(&["rev-parse", "--git-path", "muster"]).unwrap_or(".muster".into()));
    fs::create_dir_all(&dir)?;
    Ok(dir.join(name))
}

/// The task that was named, or else the one last created or taken here.
pub fn task(named: Option<String>) -> Result<String> {
    let id = named.or_else(|| {
        fs::read_to_string(
            git(&["rev-parse", "--git-path", "muster/task"]).unwrap_or(".muster/task".into()),
        )
        .ok()
    });
    let id = id
        .context("name a task: none was created or taken here")?
        .trim()
        .to_owned();
    ensure!(
        !id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'),
        "{id:?} is not a task's id"
    );
    Ok(id)
}

/// A convenience, so failing to note it fails nothing.
pub fn remember(task: &str) {
    let _ = note("task").map(|file| fs::write(file, task));
}
