//! Chooses the commit against which a claim is judged, for a task that follows a branch.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{command::Git, history::descends_from};
use crate::error::Result;

/// For how long after the branch has moved on a template's work may still start from a commit.
const MAX_TIME_BEHIND: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The commits that bear on the choice, each by its id.
pub struct Candidates<'a> {
    pub commit: &'a str,
    /// Where the branch is now.
    pub tip: &'a str,
    /// Where the branch was when the task began.
    pub pinned: &'a str,
    /// The task is a template's, so its work may have begun before it was opened.
    pub may_be_behind: bool,
}

/// The claim's merge base with the branch, or `None` if there is none that it may start from.
pub async fn choose(git: &Git, candidates: &Candidates<'_>) -> Result<Option<String>> {
    let Candidates {
        commit,
        tip,
        pinned,
        may_be_behind,
    } = *candidates;

    // `merge-base` says that there is none by failing.
    let Ok(merge_base) = git.text(&["merge-base", tip, commit]).await else {
        return Ok(None);
    };
    let merge_base = merge_base.trim();

    if descends_from(git, pinned, merge_base).await? {
        // Work that is on the branch already would otherwise be judged against itself.
        let base = if merge_base == commit {
            pinned
        } else {
            merge_base
        };
        return Ok(Some(base.into()));
    }

    let is_allowed = may_be_behind && was_tip_lately(git, merge_base, tip).await?;
    Ok(is_allowed.then(|| merge_base.into()))
}

/// Whether `commit` is on the first-parent line of `tip`, and what follows it there is recent.
///
/// The commit's own date does not matter, since a quiet branch rests on one for months.
async fn was_tip_lately(git: &Git, commit: &str, tip: &str) -> Result<bool> {
    if commit == tip {
        return Ok(true);
    }

    let range = format!("{commit}..{tip}");
    let args = ["log", "--first-parent", "--format=%ct %P", &range];
    let later_commits = git.text(&args).await?;

    let mut oldest = later_commits.lines().last().unwrap_or_default().split(' ');
    let committed_at = oldest.next().and_then(|seconds| seconds.parse().ok());
    let first_parent = oldest.next();

    let since_epoch = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    let earliest = since_epoch.saturating_sub(MAX_TIME_BEHIND).as_secs();
    let is_recent = committed_at.is_some_and(|seconds: u64| seconds >= earliest);
    Ok(first_parent == Some(commit) && is_recent)
}
