//! Checkouts that are ready for a check, and what jobs share: download caches and the results of baselines.
//!
//! Only a `setup` at a baseline, which is the owner's code, ever writes to a shared cache. A claimed commit's setup
//! gets a copy, and a check gets that copy read-only.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use muster_common::auth;
use muster_proto::verification::v1::{EvidenceType, Policy};
use tempfile::TempDir;
use tokio::sync::RwLock;

use crate::{
    Runner,
    error::CheckError,
    evidence::evidence,
    files::{copy, remove},
    git::Repository,
    sandbox::{Finished, Launch},
};

type Result<T> = std::result::Result<T, CheckError>;

pub struct Shared {
    dir: PathBuf,
    caches: RwLock<()>,
    _in_use: File,
}

impl Shared {
    /// Also returns this process's scratch directory. The first runner in `dir` clears what killed ones left.
    pub fn open(dir: &Path) -> std::io::Result<(Self, TempDir)> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let (dir, in_use) = (dir.canonicalize()?, File::create(dir.join("lock"))?);
        if in_use.try_lock().is_ok() {
            let _ = fs::remove_dir_all(dir.join("jobs"));
            forget_unused(&dir);
        }
        in_use.lock_shared()?;
        for part in ["jobs", "caches", "baselines"] {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(dir.join(part))?;
        }
        let scratch = tempfile::tempdir_in(dir.join("jobs"))?;
        Ok((
            Shared {
                dir,
                caches: RwLock::new(()),
                _in_use: in_use,
            },
            scratch,
        ))
    }

    fn path(&self, part: &str, key: impl std::fmt::Debug) -> PathBuf {
        self.dir
            .join(part)
            .join(hex::encode(auth::hash(&format!("{key:?}"))))
    }
}

fn forget_unused(dir: &Path) {
    let entries = ["caches", "baselines"]
        .into_iter()
        .flat_map(|part| fs::read_dir(dir.join(part)))
        .flatten()
        .flatten();
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    for old in entries.filter(|entry| age(entry) > Some(Duration::from_secs(30 * 86_400))) {
        let _ = fs::remove_dir_all(old.path()).or_else(|_| fs::remove_file(old.path()));
    }
}

pub struct Workspace<'a> {
    runner: &'a Runner,
    policy: &'a Policy,
    repository: Option<&'a Repository<'a>>,
    dir: &'a Path,
    pub baseline: &'a str,
    /// For each commit that was asked for, how its preparation went.
    prepared: Vec<(String, Result<()>)>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        runner: &'a Runner,
        policy: &'a Policy,
        repository: Option<&'a Repository<'a>>,
        dir: &'a Path,
        baseline: &'a str,
    ) -> Self {
        Workspace {
            runner,
            policy,
            repository,
            dir,
            baseline,
            prepared: Vec::new(),
        }
    }

    /// Where to keep what `run` gives at the baseline, for any task that asks the same.
    pub fn baseline_record(&self, run: impl std::fmt::Debug) -> PathBuf {
        self.runner.shared.path(
            "baselines",
            (&self.policy.repo, self.baseline, &self.policy.setup, run),
        )
    }

    /// A checkout of `commit` as its setup left it, with no trace of any earlier check.
    pub async fn fresh(&mut self, commit: &str) -> Result<PathBuf> {
        if self.prepared.iter().all(|(known, _)| known != commit) {
            let outcome = self.prepare(commit).await;
            self.prepared.push((commit.into(), outcome));
        }
        self.prepared
            .iter()
            .filter(|(known, _)| known == commit)
            .try_for_each(|(_, outcome)| outcome.clone())?;
        let work = self.work();
        remove(&work).await?;
        copy(&self.dir.join(format!("ready-{commit}")), &work).await?;
        Ok(work)
    }

    /// Runs a check in the checkout that [`Workspace::fresh`] last gave.
    pub async fn run(
        &self,
        commit: &str,
        script: &str,
        network: bool,
        timeout: Duration,
    ) -> Result<Finished> {
        self.launch(
            commit,
            Launch {
                script,
                network,
                timeout,
                ..Launch::default()
            },
        )
        .await
    }

    async fn launch(&self, commit: &str, launch: Launch<'_>) -> Result<Finished> {
        let (work, cache) = (self.work(), self.cache(commit));
        let hide = self.repository.and_then(Repository::local_path);
        self.runner
            .sandbox
            .run(Launch {
                work: Some(&work),
                cache: Some(&cache),
                hide: hide.as_deref(),
                ..launch
            })
            .await
    }

    /// Always the same path, because a virtual environment remembers where it was made.
    fn work(&self) -> PathBuf {
        self.dir.join("work")
    }

    fn cache(&self, commit: &str) -> PathBuf {
        self.dir.join(format!("cache-{commit}"))
    }

    async fn prepare(&self, commit: &str) -> Result<()> {
        let (work, cache, shared) = (self.work(), self.cache(commit), &self.runner.shared);
        remove(&work).await?;
        match self.repository {
            Some(repository) => repository.check_out(commit, &work).await?,
            None => fs::create_dir(&work)?,
        }
        let kept = shared.path("caches", &self.policy.repo);
        let reading = shared.caches.read().await;
        if self.policy.setup.is_none() || copy(&kept, &cache).await.is_err() {
            remove(&cache).await?;
            fs::create_dir(&cache)?;
        }
        drop(reading);
        self.runner.sandbox.hand_over(&[&work, &cache]).await?;

        if let Some(script) = &self.policy.setup {
            let timeout = Duration::from_secs(self.runner.config.limits.seconds);
            let setup = self
                .launch(
                    commit,
                    Launch {
                        script,
                        network: true,
                        fills_cache: true,
                        timeout,
                        ..Launch::default()
                    },
                )
                .await?;
            if setup.exit != Ok(0) {
                let trouble =
                    CheckError::transient(format!("the task's setup failed: {}", setup.ending()));
                let output = evidence(
                    "setup",
                    EvidenceType::Test,
                    "the task's setup",
                    setup.transcript(script),
                );
                return Err(CheckError {
                    evidence: vec![output],
                    retryable: setup.exit.is_ok(),
                    ..trouble
                });
            }
            if commit == self.baseline {
                let (_writing, next) = (shared.caches.write().await, self.dir.join("next-cache"));
                copy(&cache, &next).await?;
                remove(&kept).await?;
                // Another runner in this directory may have got there first, with as good a cache.
                let _ = fs::rename(next, kept);
            }
        }
        Ok(fs::rename(work, self.dir.join(format!("ready-{commit}")))?)
    }
}
