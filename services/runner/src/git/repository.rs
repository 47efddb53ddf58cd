//! What a job can ask of a task's repository: a change, a commit's files, or a checkout.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::atomic::AtomicUsize,
};

use muster_common::outbound::Guard;

use super::{
    history::{self, Change},
    location::Location,
    mirror::Mirror,
    remote::Remote,
    submodules::{self, Tree},
};
use crate::{config::Config, error::Result};

/// Where a task's repository is, before anything has been fetched from it.
pub struct Origin<'a> {
    pub config: &'a Config,
    pub guard: &'a Guard,
    pub url: &'a str,
    /// The job's own directory, in which the mirror is made.
    pub dir: &'a Path,
}

impl<'a> Origin<'a> {
    /// Fetches the commit that `reference` names at present, without its history, as the baseline.
    pub async fn pin(&self, reference: &str) -> Result<Repository<'a>> {
        let (mirror, baseline) = Mirror::of_ref(self.remote()?, self.dir, reference).await?;
        Ok(Repository { mirror, baseline })
    }

    /// Fetches the baseline, with its history.
    pub async fn fetch(&self, baseline: &str) -> Result<Repository<'a>> {
        let mirror = Mirror::of_commits(self.remote()?, self.dir, &[baseline]).await?;
        Ok(Repository {
            mirror,
            baseline: baseline.into(),
        })
    }

    pub(super) fn remote(&self) -> Result<Remote<'a>> {
        Ok(Remote {
            config: self.config,
            guard: self.guard,
            location: Location::parse(self.url)?,
            is_trusted: true,
        })
    }
}

/// The fetched commits of a task's repository.
pub struct Repository<'a> {
    pub(super) mirror: Mirror<'a>,
    /// The commit against which the work is judged.
    pub(super) baseline: String,
}

impl Repository<'_> {
    pub fn baseline(&self) -> &str {
        &self.baseline
    }

    /// Where the repository lies, if it is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        match &self.mirror.remote.location {
            Location::Local(path) => Some(path.clone()),
            Location::Http(_) | Location::Ssh(_) => None,
        }
    }

    /// Reads what lies between the baseline and `commit`.
    pub async fn read_change(&self, commit: &str) -> Result<Change> {
        history::read_change(&self.mirror.git, &self.baseline, commit).await
    }

    /// The mode and the object id of each of a commit's files, by its path.
    pub async fn files(&self, commit: &str) -> Result<BTreeMap<String, String>> {
        let listed = self
            .mirror
            .git
            .text(&["ls-tree", "-r", "-z", commit])
            .await?;
        let entries = listed
            .split_terminator('\0')
            .filter_map(|entry| entry.split_once('\t'));
        Ok(entries
            .map(|(object, path)| (path.into(), object.into()))
            .collect())
    }

    /// What changed in some files, from the baseline to `commit`.
    pub async fn diff_of(&self, commit: &str, paths: &[&str]) -> Result<String> {
        history::diff_of(&self.mirror.git, &self.baseline, commit, paths).await
    }

    /// The text of a commit's file, which is empty if it has no such file.
    pub async fn read_file(&self, commit: &str, path: &str) -> String {
        let args = ["cat-file", "blob", &format!("{commit}:{path}")];
        self.mirror.git.text(&args).await.unwrap_or_default()
    }

    /// Makes a working tree of a commit, with its tags, its submodules and its LFS files.
    pub async fn check_out(&self, commit: &str, path: &Path) -> Result<()> {
        let tree = Tree {
            commit,
            trusted_commit: Some(&self.baseline),
            path,
            depth: 0,
            submodules_found: &AtomicUsize::new(0),
        };
        submodules::check_out(&self.mirror, tree).await
    }
}
