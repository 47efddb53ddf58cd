//! One copy of a commit's files, in which commands can be run.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use muster_proto::verification::v1::EvidenceType;
use muster_suites::text::shell_word;

use crate::{
    error::{CheckError, Result},
    evidence,
    sandbox::{Finished, Launch, Sandbox},
};

/// A check's shell command.
#[derive(Clone, Copy)]
pub struct Script<'a> {
    pub text: &'a str,
    pub network: bool,
    pub timeout: Duration,
}

pub struct Checkout<'a> {
    pub(super) sandbox: &'a Sandbox,
    pub(super) path: PathBuf,
    /// The folder of the checkout in which commands start.
    pub(super) dir: &'a str,
    /// The download cache that its setup left.
    pub(super) cache: PathBuf,
    /// The agent's own working tree, if it is on this machine. Commands must not see it.
    pub(super) local_repository: Option<PathBuf>,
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
    pub(super) async fn set_up(&self, text: &str, timeout: Duration) -> Result<()> {
        let script = Script {
            text,
            network: true,
            timeout,
        };
        let finished = self.launch(script, true).await?;

        let message = format!("the task's setup failed: {}", finished.describe_exit());
        // A setup that exits with an error may have lost the network.
        let error = match finished.exit {
            Ok(0) => return Ok(()),
            Ok(_) => CheckError::transient(message),
            Err(_) => finished.cap_error(message),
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
