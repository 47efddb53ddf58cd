//! Checks a commit out with its submodules, each through the same guard and credentials.

use std::{
    collections::HashMap,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

use muster_common::auth;

use super::{location::Location, mirror::Mirror, remote::Remote};
use crate::error::{CheckError, Result};

const MAX_DEPTH: usize = 5;
/// How many submodules one checkout may have, at all depths together.
const MAX_SUBMODULES: usize = 200;

/// How `git ls-tree` begins the line of a submodule.
const SUBMODULE_ENTRY: &str = "160000 commit ";

struct Submodule {
    path: String,
    url: String,
    commit: String,
}

/// What to check out of one mirror.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub commit: &'a str,
    /// The commit whose submodules the task's owner vouches for, if the mirror has one.
    pub trusted_commit: Option<&'a str>,
    pub path: &'a Path,
    /// How many repositories lie around this one.
    pub depth: usize,
    /// How many submodules have been found in the whole checkout.
    pub submodules_found: &'a AtomicUsize,
}

pub async fn check_out(mirror: &Mirror<'_>, tree: Tree<'_>) -> Result<()> {
    let submodules = list(mirror, tree.commit).await?;
    check_limits(tree, submodules.len())?;

    mirror
        .check_out(tree.commit, tree.trusted_commit, tree.path)
        .await?;
    if submodules.is_empty() {
        return Ok(());
    }

    let trusted = match tree.trusted_commit {
        Some(commit) => list(mirror, commit).await?,
        None => Vec::new(),
    };
    for submodule in &submodules {
        let at_baseline = trusted.iter().find(|old| old.url == submodule.url);
        let outcome = check_out_one(mirror, tree, submodule, at_baseline).await;

        // Where the user has not fetched a submodule, the checkout can do without it too.
        if let Err(error) = outcome
            && !is_absent_for_user(mirror, submodule)
        {
            return Err(CheckError {
                message: format!("the submodule {}: {}", submodule.path, error.message),
                ..error
            });
        }
    }
    Ok(())
}

/// Counts the submodules of `tree` towards the checkout's, before any of them is fetched.
fn check_limits(tree: Tree<'_>, count: usize) -> Result<()> {
    if count > 0 && tree.depth == MAX_DEPTH {
        return Err(CheckError::permanent(format!(
            "submodules are nested more than {MAX_DEPTH} deep"
        )));
    }

    let found = tree.submodules_found.load(Ordering::Relaxed) + count;
    if found > MAX_SUBMODULES {
        return Err(CheckError::permanent(format!(
            "the checkout has more than {MAX_SUBMODULES} submodules"
        )));
    }
    tree.submodules_found.store(found, Ordering::Relaxed);
    Ok(())
}

async fn check_out_one(
    parent: &Mirror<'_>,
    parent_tree: Tree<'_>,
    submodule: &Submodule,
    at_baseline: Option<&Submodule>,
) -> Result<()> {
    let path = parent_tree.path.canonicalize()?.join(&submodule.path);
    if path.canonicalize()? != path {
        return Err(CheckError::permanent("its path leads through a link"));
    }

    let trusted_commit = at_baseline.map(|old| old.commit.as_str());
    let mut commits = vec![submodule.commit.as_str()];
    commits.extend(trusted_commit);

    let remote = remote_of(&parent.remote, submodule, at_baseline.is_some())?;
    let name = hex::encode(&auth::hash(&submodule.url)[..8]);
    let dir = parent.dir.join(format!("submodule-{name}"));
    let mirror = Mirror::of_commits(remote, &dir, &commits).await?;

    let tree = Tree {
        commit: &submodule.commit,
        trusted_commit,
        path: &path,
        depth: parent_tree.depth + 1,
        submodules_found: parent_tree.submodules_found,
    };
    Box::pin(check_out(&mirror, tree)).await
}

fn remote_of<'a>(parent: &Remote<'a>, submodule: &Submodule, is_old: bool) -> Result<Remote<'a>> {
    // The user's own copy has the commits that are not pushed yet.
    if let Location::Local(repository) = &parent.location {
        let copy = repository.join(&submodule.path);
        if copy.join(".git").exists()
            && copy.canonicalize()?.starts_with(repository.canonicalize()?)
        {
            return Ok(parent.at(Location::Local(copy)));
        }
    }

    let remote = Remote {
        is_trusted: parent.is_trusted && is_old,
        ..parent.at(parent.location.join(&submodule.url)?)
    };

    // With no key for SSH, a submodule on the parent's own host is fetched as the parent is.
    if let Location::Ssh(ssh) = &remote.location
        && let Location::Http(url) = &parent.location
        && remote.credential().is_none()
        && url.host_str() == Some(&ssh.host)
    {
        let mut url = url.clone();
        url.set_path(&ssh.path);
        return Ok(remote.at(Location::Http(url)));
    }
    Ok(remote)
}

fn is_absent_for_user(parent: &Mirror<'_>, submodule: &Submodule) -> bool {
    let Location::Local(repository) = &parent.remote.location else {
        return false;
    };
    let copy = repository.join(&submodule.path);
    copy.is_dir() && !copy.join(".git").exists()
}

/// The submodules that `git submodule update --init` would fetch.
async fn list(mirror: &Mirror<'_>, commit: &str) -> Result<Vec<Submodule>> {
    let settings = mirror.settings_in(commit, ".gitmodules").await;
    if settings.is_empty() {
        return Ok(Vec::new());
    }

    let values: HashMap<_, _> = settings.iter().cloned().collect();
    let mut url_by_path = HashMap::new();
    for (key, path) in &settings {
        if let Some(section) = key.strip_suffix(".path")
            && let Some(url) = values.get(&format!("{section}.url"))
            && values
                .get(&format!("{section}.update"))
                .is_none_or(|mode| mode != "none")
        {
            url_by_path.insert(path.as_str(), url);
        }
    }

    let entries = mirror.git.text(&["ls-tree", "-r", "-z", commit]).await?;
    let mut submodules = Vec::new();
    for entry in entries.split_terminator('\0') {
        if let Some(rest) = entry.strip_prefix(SUBMODULE_ENTRY)
            && let Some((commit, path)) = rest.split_once('\t')
            && let Some(&url) = url_by_path.get(path)
        {
            submodules.push(Submodule {
                path: path.into(),
                url: url.clone(),
                commit: commit.into(),
            });
        }
    }
    Ok(submodules)
}
