//! What a job can ask of a task's repository: a commit's id, a change, or a checkout.

use std::path::{Path, PathBuf};

use muster_common::outbound::Guard;

use super::{
    command::Git,
    history::{self, Change},
    remote::Remote,
};
use crate::{
    config::Config,
    error::{CheckError, Result},
};

pub struct Repository<'a> {
    remote: Remote<'a>,
    git: Git<'a>,
}

impl<'a> Repository<'a> {
    /// Fetches nothing yet. The clone will be made in `dir`.
    pub fn new(config: &'a Config, guard: &'a Guard, url: &'a str, dir: &'a Path) -> Self {
        Repository {
            remote: Remote { config, guard, url },
            git: Git::new(dir, config.limits.timeout()),
        }
    }

    /// Where the repository lies, if it is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        self.remote.local_path()
    }

    /// The id of the commit that `reference` names at present.
    pub async fn resolve(&self, reference: &str) -> Result<String> {
        let refspec = format!("{reference}:refs/pinned");
        self.fetch(&["--depth=1"], &[&refspec]).await?;

        let args = ["rev-parse", "--verify", "refs/pinned^{commit}"];
        let commit = self.git.text(&args).await?;
        Ok(commit.trim().into())
    }

    /// Fetches both commits with their history, and reads what lies between them.
    pub async fn read_change(&self, baseline: &str, commit: &str) -> Result<Change> {
        let baseline_refspec = format!("{baseline}:refs/heads/baseline");
        let claimed_refspec = format!("{commit}:refs/heads/claimed");
        self.fetch(&[], &[&baseline_refspec, &claimed_refspec])
            .await?;

        history::read_change(&self.git, baseline, commit).await
    }

    /// Makes a working tree of a commit that has been fetched. The tree has a repository of its
    /// own, which shares no file with the runner's clone.
    pub async fn check_out(&self, commit: &str, destination: &Path) -> Result<()> {
        let source = self.git.clone_path().display().to_string();
        let destination = destination.display().to_string();

        let clone = [
            "-c",
            "protocol.file.allow=always",
            "clone",
            "--quiet",
            "--no-hardlinks",
            "--no-checkout",
            &source,
            &destination,
        ];
        self.git.run(&clone).await?;

        let checkout = [
            "-C",
            &destination,
            "checkout",
            "--quiet",
            "--detach",
            commit,
        ];
        self.git.run(&checkout).await?;
        Ok(())
    }

    async fn fetch(&self, options: &[&str], refspecs: &[&str]) -> Result<()> {
        let configuration = self.remote.git_configuration().await?;
        self.git.init(&configuration).await?;

        let url = self.remote.url;
        let mut args = vec!["fetch", "--quiet", "--no-tags"];
        args.extend(options);
        args.extend(["--", url]);
        args.extend(refspecs);

        self.git.run(&args).await.map_err(|error| {
            CheckError::transient(format!("cannot fetch from {url}: {}", error.message))
        })?;
        Ok(())
    }
}
