//! The git repository that a command is run in, and the files that Muster keeps about it.
//!
//! Those files are inside `.git`, where they neither dirty the tree nor can be committed. Outside
//! a repository, they are in `.muster` in the working directory.

pub mod bundle;
pub mod remotes;
pub mod snapshot;
pub mod tracking;

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, ensure};

use crate::api::ids::TaskId;

/// Runs git, and returns what it printed.
pub fn git(args: &[&str]) -> Result<String> {
    output_of(Command::new("git").args(args))
}

fn output_of(git: &mut Command) -> Result<String> {
    let output = git.output().context("cannot run git")?;

    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

/// The top folder of the working tree.
pub fn root() -> Result<String> {
    git(&["rev-parse", "--show-toplevel"])
}

/// The branch that is checked out, unless `HEAD` is detached.
pub fn branch() -> Option<String> {
    git(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok()
}

/// The id of the commit that `revision` names.
pub fn commit_of(revision: &str) -> Result<String> {
    let commit = format!("{revision}^{{commit}}");
    git(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &commit,
    ])
    .map_err(|_| anyhow!("there is no commit {revision} here; run this in a git repository"))
}

/// The id of a commit's tree, which is the same for the same files.
pub fn tree_of(commit: &str) -> Result<String> {
    git(&[
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{commit}^{{tree}}"),
    ])
}

/// Has git ignore a file in this clone alone. `path` starts from the root.
pub fn exclude(path: &Path) -> Result<()> {
    let exclude_file = git_path("info/exclude")?;
    let line = format!("/{}", path.display());

    let excluded = fs::read_to_string(&exclude_file).unwrap_or_default();
    if excluded.lines().any(|known| known == line) {
        return Ok(());
    }

    if let Some(dir) = exclude_file.parent() {
        fs::create_dir_all(dir)?;
    }
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(exclude_file)?;
    writeln!(file, "\n{line}")?;
    Ok(())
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
