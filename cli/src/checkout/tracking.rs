//! Whether git tracks a file, in whichever repository the file lies.

use std::path::{Path, PathBuf};

use super::git;

pub enum Tracking {
    /// The file is in no repository.
    Outside,
    Tracked,
    /// The file is in a repository, where `pattern` in `exclude_file` would have git ignore it.
    Untracked {
        exclude_file: PathBuf,
        pattern: String,
    },
}

/// The file need not exist. A link is followed.
pub fn of(file: &Path) -> Tracking {
    let Some((dir, rest)) = existing_dir_of(file) else {
        return Tracking::Outside;
    };
    let dir_text = dir.display().to_string();
    let git_there =
        |args: &[&str]| git(&[&["-C", &dir_text, "--literal-pathspecs"], args].concat());

    let Ok(prefix) = git_there(&["rev-parse", "--show-prefix"]) else {
        return Tracking::Outside;
    };
    if git_there(&["ls-files", "--error-unmatch", "--", &rest]).is_ok() {
        return Tracking::Tracked;
    }

    match git_there(&["rev-parse", "--git-path", "info/exclude"]) {
        Ok(path) => Tracking::Untracked {
            exclude_file: common_spelling(&dir.join(path)),
            pattern: format!("/{prefix}{rest}"),
        },
        Err(_) => Tracking::Outside,
    }
}

/// The nearest folder above a file that exists, and the rest of the file's path.
fn existing_dir_of(file: &Path) -> Option<(PathBuf, String)> {
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let dir = file.ancestors().skip(1).find(|dir| dir.is_dir())?;
    let rest = file.strip_prefix(dir).ok()?.display().to_string();
    Some((dir.canonicalize().ok()?, rest))
}

/// A path without links or `..`, so that one file is not edited under two names.
fn common_spelling(file: &Path) -> PathBuf {
    match existing_dir_of(file) {
        Some((dir, rest)) => dir.join(rest),
        None => file.into(),
    }
}
