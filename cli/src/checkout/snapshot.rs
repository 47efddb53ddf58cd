//! Makes a commit of the working tree as it is, without touching the index or a branch.

use std::{
    fs::{self, File},
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use anyhow::Result;

use super::{commit_of, git, git_path, output_of, root, tree_of};

/// A new file of this size or more is probably not source.
const MAX_NEW_FILE_BYTES: u64 = 1 << 20;

const MESSAGE: &str = "Uncommitted work";
/// Stands in for the author where git has not been told who the user is.
const UNKNOWN_EMAIL: &str = "unknown@localhost";

pub struct Snapshot {
    pub tree: String,
    /// The new files that are too large to be in it, or are dotfiles, which often hold secrets.
    pub left_out: Vec<String>,
}

impl Snapshot {
    /// Takes the tracked files, and the new ones that are small, not ignored and not dotfiles.
    pub fn take() -> Result<Snapshot> {
        let root = root()?;
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        copy_index(&index)?;

        let git_on_copy = |args: &[&str]| {
            let mut git = Command::new("git");
            git.args(["-C", &root, "-c", "core.splitIndex=false"]);
            git.args(args).env("GIT_INDEX_FILE", &index);
            git
        };
        output_of(&mut git_on_copy(&["add", "--update"]))?;

        let list_new = ["ls-files", "-z", "--others", "--exclude-standard"];
        let new_paths = output_of(&mut git_on_copy(&list_new))?;

        let mut wanted = tempfile::tempfile()?;
        let mut left_out = Vec::new();
        for path in new_paths.split_terminator('\0') {
            if is_wanted(Path::new(&root), path) {
                write!(wanted, "{path}\0")?;
            } else {
                left_out.push(path.to_owned());
            }
        }
        wanted.rewind()?;
        output_of(git_on_copy(&["update-index", "--add", "-z", "--stdin"]).stdin(wanted))?;

        let tree = output_of(&mut git_on_copy(&["write-tree"]))?;
        Ok(Snapshot { tree, left_out })
    }

    /// A commit with these files: `HEAD` if it has them, or else one that follows it.
    ///
    /// It is dated as `HEAD` is, so that the same files always give the same commit.
    pub fn commit(&self) -> Result<String> {
        let head = commit_of("HEAD")?;
        if tree_of(&head)? == self.tree {
            return Ok(head);
        }

        let date = git(&[
            "log",
            "-1",
            "--no-show-signature",
            "--format=%ct +0000",
            &head,
        ])?;
        let email = git(&["config", "user.email"]).unwrap_or_else(|_| UNKNOWN_EMAIL.into());

        let mut git = Command::new("git");
        git.args(["commit-tree", "--no-gpg-sign", "-m", MESSAGE, &self.tree]);
        for parent in parents() {
            git.args(["-p", &parent]);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "Muster");
            git.env(format!("GIT_{role}_EMAIL"), &email);
            git.env(format!("GIT_{role}_DATE"), format!("@{date}"));
        }
        output_of(&mut git)
    }
}

/// The parents that a commit would have if it were made now, also in the middle of a merge.
pub(super) fn parents() -> Vec<String> {
    ["HEAD", "MERGE_HEAD"]
        .into_iter()
        .filter_map(|name| commit_of(name).ok())
        .collect()
}

/// The copy keeps its time, by which git knows the files that it must read again.
fn copy_index(copy: &Path) -> Result<()> {
    let index = git_path("index")?;
    let Ok(metadata) = fs::metadata(&index) else {
        return Ok(());
    };

    fs::copy(&index, copy)?;
    File::open(copy)?.set_modified(metadata.modified()?)?;
    Ok(())
}

fn is_wanted(root: &Path, path: &str) -> bool {
    let is_dotfile = path.split('/').any(|part| part.starts_with('.'));

    // Git lists another repository as a folder.
    let is_small_file = fs::symlink_metadata(root.join(path))
        .is_ok_and(|metadata| !metadata.is_dir() && metadata.len() < MAX_NEW_FILE_BYTES);

    is_small_file && !is_dotfile
}
