//! Runs code that nobody has vouched for, within caps, and ends every process that it started.

mod bubblewrap;
pub mod executor;
mod local;
mod remote;
mod usage;

use std::{path::Path, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::{local::Local, remote::Remote};
use crate::error::CheckError;

type Result<T> = std::result::Result<T, CheckError>;

pub enum Sandbox {
    Local(Local),
    Executor(Remote),
}

#[derive(Clone, Copy, Default)]
pub struct Launch<'a> {
    pub script: &'a str,
    /// Writable, and where the script starts.
    pub work: Option<&'a Path>,
    pub cache: Option<&'a Path>,
    pub fills_cache: bool,
    pub network: bool,
    /// The agent's own working tree.
    pub hide: Option<&'a Path>,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    /// Its exit status, or the cap that ended it.
    pub exit: std::result::Result<i32, String>,
    pub output: String,
}

impl Finished {
    pub fn ending(&self) -> String {
        self.exit.as_ref().map_or_else(
            |cap| format!("it was stopped at its cap of {cap}"),
            |code| format!("it exited with {code}"),
        )
    }

    pub fn transcript(&self, script: &str) -> String {
        format!(
            "$ {script}\n{}\n[{}]",
            self.output.trim_end(),
            self.ending()
        )
    }
}

/// A running command's standard input and output.
pub struct Pipes {
    pub to: Box<dyn AsyncWrite + Unpin>,
    pub from: Box<dyn AsyncRead + Unpin>,
}

impl Sandbox {
    pub fn isolation(&self) -> &'static str {
        match self {
            Sandbox::Local(local) => local.isolation(),
            Sandbox::Executor(_) => "container",
        }
    }

    pub fn boundary(&self) -> String {
        match self {
            Sandbox::Local(local) => local.boundary(),
            Sandbox::Executor(remote) => remote.boundary.clone(),
        }
    }

    /// Gives directories to the user that commands run as.
    pub async fn hand_over(&self, dirs: &[&Path]) -> Result<()> {
        match self {
            Sandbox::Local(local) => local.hand_over(dirs).await,
            Sandbox::Executor(_) => Ok(()),
        }
    }

    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        match self {
            Sandbox::Local(local) => local.run(launch).await,
            Sandbox::Executor(remote) => remote.run(launch).await,
        }
    }

    /// Runs `script` for as long as `talk` does.
    pub async fn with_pipes<T>(
        &self,
        script: &str,
        talk: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        match self {
            Sandbox::Local(local) => local.with_pipes(script, talk).await,
            Sandbox::Executor(remote) => remote.with_pipes(script, talk).await,
        }
    }
}
