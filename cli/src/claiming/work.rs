//! The files that a command is asked to have checked.

use anyhow::Result;

use crate::{
    api::tasks::{Policy, Task, Verification},
    checkout::{self, bundle, git, remotes, snapshot::Snapshot},
    terminal::{print_notice, quote_later_lines},
};

/// How many files a message names.
const MAX_LISTED_FILES: usize = 20;

pub struct Work {
    pub commit: String,
    pub tree: String,
    /// The claim carries the commits that the task's repository may lack.
    is_bundled: bool,
}

impl Work {
    /// A commit that the task's repository must have.
    pub fn at(revision: &str) -> Result<Work> {
        let commit = checkout::commit_of(revision)?;
        Ok(Work {
            tree: checkout::tree_of(&commit)?,
            commit,
            is_bundled: false,
        })
    }

    /// The working tree as it is, committed or not. The user is told of any file that is left out.
    pub fn of_worktree() -> Result<Work> {
        let snapshot = Snapshot::take()?;
        if let Some(notice) = describe_left_out(&snapshot) {
            print_notice(&quote_later_lines(&notice));
        }
        Work::of_snapshot(&snapshot)
    }

    pub fn of_snapshot(snapshot: &Snapshot) -> Result<Work> {
        Ok(Work {
            commit: snapshot.commit()?,
            tree: snapshot.tree.clone(),
            is_bundled: true,
        })
    }

    /// The merge base with the branch that the policy follows, as far as this clone knows.
    pub fn base(&self, policy: &Policy) -> Option<String> {
        let tip = followed_tip(policy)?;
        git(&["merge-base", &tip, &self.commit]).ok()
    }

    /// Whether a verification is about this work: the same files, changed from the same base.
    pub fn is_subject_of(&self, verification: &Verification, policy: &Policy) -> bool {
        let Some(commit) = &verification.claim.commit else {
            return false;
        };
        if *commit == self.commit {
            return true;
        }

        let tree = verification.tree.clone();
        let tree = tree.or_else(|| checkout::tree_of(commit).ok());
        let has_same_base = !policy.follow_ref || self.base(policy) == verification.base;
        tree.as_ref() == Some(&self.tree) && has_same_base
    }

    /// Whether the branch has taken in some of this work since a verification.
    pub fn has_moved_base(&self, verification: &Verification, policy: &Policy) -> bool {
        let base = self.base(policy);
        base.is_some() && base != verification.base
    }

    pub fn bundle(&self, task: &Task) -> Result<Option<Vec<u8>>> {
        let policy = &task.policy;
        let Some(repo) = policy.repo.as_ref().filter(|_| self.is_bundled) else {
            return Ok(None);
        };

        // A template's pin may have come in a bundle itself, but its `ref` is in the repository.
        let is_pinned_template = policy.template.is_some() && !policy.follow_ref;
        let baseline = if is_pinned_template {
            policy.reference.clone()
        } else {
            task.baseline_commit().map(String::from)
        };

        let hints: Vec<_> = [baseline, followed_tip(policy)]
            .into_iter()
            .flatten()
            .collect();
        bundle::create(&self.commit, &remotes::shared_commits(repo, &hints))
    }
}

fn followed_tip(policy: &Policy) -> Option<String> {
    let repo = policy.repo.as_ref().filter(|_| policy.follow_ref)?;
    remotes::last_seen(repo, policy.reference.as_deref().unwrap_or("HEAD"))
}

/// Says which files differ from `HEAD`, if any do.
pub fn uncommitted_files() -> Result<Option<String>> {
    let status = git(&["status", "--porcelain", "--untracked-files=normal"])?;
    if status.is_empty() {
        return Ok(None);
    }

    let files: Vec<_> = status.lines().take(MAX_LISTED_FILES).collect();
    Ok(Some(format!(
        "These are not committed. Commit, remove or ignore them, or use --worktree:\n{}",
        files.join("\n")
    )))
}

/// Says which new files a snapshot has left out, if any.
pub fn describe_left_out(snapshot: &Snapshot) -> Option<String> {
    if snapshot.left_out.is_empty() {
        return None;
    }

    let shown = &snapshot.left_out[..snapshot.left_out.len().min(MAX_LISTED_FILES)];
    Some(format!(
        "New dotfiles, and new files of 1 MiB or more, are left out until you `git add` them: {}",
        shown.join(", ")
    ))
}
