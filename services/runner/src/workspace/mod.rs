//! One job's checkouts, made ready for its checks.
//!
//! Each commit is checked out and set up once, and every check gets a fresh copy of the result.
//!
//! Only a setup at the baseline, which is the owner's code, ever writes to the download cache that
//! jobs share. A claimed commit's setup gets a copy, and a check gets that copy read-only.

use std::{
    collections::HashMap,
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use muster_proto::verification::v1::{EvidenceType, Policy};
use muster_suites::{Project, text::shell_word};

use crate::{
    config::Config,
    error::{CheckError, Result},
    evidence, files,
    git::Repository,
    sandbox::{Finished, Launch, Sandbox},
    state_dir::StateDir,
};

/// What a job's checkouts are made from.
pub struct Source<'a> {
    pub policy: &'a Policy,
    /// `None` for a task with no repository, whose checkouts start empty.
    pub repository: Option<&'a Repository<'a>>,
    /// The baseline's commit, which is empty for a task with no repository.
    pub baseline_commit: &'a str,
}

pub struct Workspace<'a> {
    config: &'a Config,
    sandbox: &'a Sandbox,
    state: &'a StateDir,
    /// The job's own directory.
    dir: &'a Path,
    source: Source<'a>,
    /// How the preparation went, for each commit that was asked for. A failed one is not repeated.
    prepared: HashMap<String, Result<()>>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        config: &'a Config,
        sandbox: &'a Sandbox,
        state: &'a StateDir,
        dir: &'a Path,
        source: Source<'a>,
    ) -> Self {
        Workspace {
            config,
            sandbox,
            state,
            dir,
            source,
            prepared: HashMap::new(),
        }
    }

    pub fn baseline_commit(&self) -> &'a str {
        self.source.baseline_commit
    }

    pub fn repository(&self) -> Option<&'a Repository<'a>> {
        self.source.repository
    }

    /// The files that `commit` tracks. Their text is that of whichever checkout is the latest.
    pub async fn project(&self, commit: &str) -> Result<Project> {
        let files = match self.source.repository {
            Some(repository) => repository.files(commit).await?,
            None => Vec::new(),
        };
        let checkout = self.checkout(commit);
        Ok(Project::new(&checkout.path, checkout.dir, files))
    }

    /// Where to keep the result of a run at the baseline, for any task that asks for the same run.
    /// `run_key` is what the result depends on, beside the checkout and its setup.
    pub fn baseline_result_path(&self, run_key: impl Debug) -> PathBuf {
        let policy = self.source.policy;
        let checkout_key = (
            &policy.repo,
            self.baseline_commit(),
            &policy.dir,
            &policy.setup,
        );
        self.state.baseline_path((checkout_key, run_key))
    }

    /// A checkout of `commit` as its setup left it, with no trace of any earlier check.
    ///
    /// It takes the place of the previous checkout, which is why it borrows the workspace.
    pub async fn fresh_checkout(&mut self, commit: &str) -> Result<Checkout<'_>> {
        self.prepare_once(commit).await?;

        let checkout = self.checkout(commit);
        files::remove(&checkout.path).await?;
        files::copy(&self.prepared_path(commit), &checkout.path).await?;
        Ok(checkout)
    }

    /// Makes `commit` ready to be copied, unless that has been tried before.
    pub async fn prepare_once(&mut self, commit: &str) -> Result<()> {
        if let Some(outcome) = self.prepared.get(commit) {
            return outcome.clone();
        }
        let outcome = self.prepare(commit).await;
        self.prepared.insert(commit.into(), outcome.clone());
        outcome
    }

    /// Checks `commit` out, runs the task's setup there, and puts the result aside to be copied.
    async fn prepare(&self, commit: &str) -> Result<()> {
        let checkout = self.checkout(commit);

        files::remove(&checkout.path).await?;
        match self.source.repository {
            Some(repository) => repository.check_out(commit, &checkout.path).await?,
            None => fs::create_dir(&checkout.path)?,
        }
        self.create_cache(&checkout.cache).await?;
        self.sandbox
            .grant_access(&[&checkout.path, &checkout.cache])
            .await?;

        if let Some(script) = &self.source.policy.setup {
            checkout
                .set_up(script, self.config.limits.timeout())
                .await?;
            if commit == self.baseline_commit() {
                self.share_cache(&checkout.cache).await?;
            }
        }

        fs::rename(&checkout.path, self.prepared_path(commit))?;
        Ok(())
    }

    /// Makes `cache` a copy of the shared download cache. It is left empty if there is none, or no
    /// setup to use it.
    async fn create_cache(&self, cache: &Path) -> Result<()> {
        let policy = self.source.policy;
        if policy.setup.is_some() {
            let copied = self.state.copy_cache(policy.repo.as_deref(), cache).await;
            if copied.is_ok() {
                return Ok(());
            }
        }

        files::remove(cache).await?;
        fs::create_dir(cache)?;
        Ok(())
    }

    /// Makes `cache` the download cache that later jobs on this repository start from.
    async fn share_cache(&self, cache: &Path) -> Result<()> {
        let repo = self.source.policy.repo.as_deref();
        let staging = self.dir.join("next-cache");
        self.state.replace_cache(repo, cache, &staging).await?;
        Ok(())
    }

    /// Says where a checkout of `commit` goes. It makes no files.
    fn checkout(&self, commit: &str) -> Checkout<'a> {
        Checkout {
            sandbox: self.sandbox,
            // Always the same path, because a virtual environment remembers where it was made.
            path: self.dir.join("work"),
            dir: self.source.policy.dir(),
            cache: self.dir.join(format!("cache-{commit}")),
            local_repository: self.source.repository.and_then(Repository::local_path),
        }
    }

    fn prepared_path(&self, commit: &str) -> PathBuf {
        self.dir.join(format!("ready-{commit}"))
    }
}

/// A check's shell command.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub text: &'a str,
    pub network: bool,
    pub timeout: Duration,
}

/// The files of one commit, in which commands can be run.
pub struct Checkout<'a> {
    sandbox: &'a Sandbox,
    path: PathBuf,
    /// The folder of the checkout in which commands start.
    dir: &'a str,
    /// This commit's own copy of the download cache.
    cache: PathBuf,
    /// The agent's own working tree, if it is on this machine. Commands must not see it.
    local_repository: Option<PathBuf>,
}

impl Checkout<'_> {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs a check's command here, with the download cache read-only.
    pub async fn run(&self, script: Script<'_>) -> Result<Finished> {
        self.launch(script, false).await
    }

    /// Runs the task's setup here, with the network and a download cache that it can write.
    async fn set_up(&self, text: &str, timeout: Duration) -> Result<()> {
        let script = Script {
            text,
            network: true,
            timeout,
        };
        let finished = self.launch(script, true).await?;

        let message = format!("the task's setup failed: {}", finished.describe_exit());
        // A setup that exits with an error may have lost the network. A cap would be hit again.
        let error = match finished.exit {
            Ok(0) => return Ok(()),
            Ok(_) => CheckError::transient(message),
            Err(_) => CheckError::permanent(message),
        };
        Err(error.with_evidence(evidence::text(
            "setup",
            EvidenceType::Test,
            "the task's setup",
            finished.transcript(text),
        )))
    }

    async fn launch(&self, script: Script<'_>, writable_cache: bool) -> Result<Finished> {
        let text = match self.dir {
            "" => script.text,
            dir => &format!("cd ./{} || exit\n{}", shell_word(dir), script.text),
        };
        let launch = Launch {
            script: text,
            checkout: Some(&self.path),
            cache: Some(&self.cache),
            writable_cache,
            network: script.network,
            hide: self.local_repository.as_deref(),
            timeout: script.timeout,
        };
        self.sandbox.run(launch).await
    }
}
