//! Runs code that nobody has vouched for, within caps, and ends every process that it started.

mod apparmor;
mod bubblewrap;
mod caps;
mod certificates;
mod disk;
pub mod executor;
mod host;
mod launch;
mod local;
mod process;
mod protocol;
mod remote;
mod usage;
mod version_managers;

use std::{collections::BTreeMap, net::SocketAddr, path::Path};

use muster_common::outbound::Proxy;

pub use self::launch::{Finished, Isolation, Launch, Pipes, shell_quote};
use self::{local::LocalSandbox, remote::RemoteSandbox};
use crate::{config::Config, error::Result};

pub enum Sandbox {
    /// Commands are children of this process.
    Local(LocalSandbox),
    /// Commands are run by a `muster executor` in another container.
    Remote(RemoteSandbox),
}

impl Sandbox {
    /// A sandbox on this machine that has been seen to work. Commands cannot see `state_dir`.
    pub async fn local(config: &Config, state_dir: &Path, scratch: &Path) -> anyhow::Result<Self> {
        let local = LocalSandbox::start(config, state_dir, scratch).await?;
        Ok(Sandbox::Local(local))
    }

    /// The executor at `address`, once it has been seen to work.
    pub async fn executor(
        address: SocketAddr,
        config: &Config,
        state_dir: &Path,
        scratch: &Path,
    ) -> anyhow::Result<Self> {
        let remote = RemoteSandbox::connect(address, config, state_dir, scratch).await?;
        Ok(Sandbox::Remote(remote))
    }

    /// Gives the proxy to the commands that have a network. Tools differ in the case they read.
    pub fn use_proxy(&mut self, proxy: &Proxy) {
        let mut variables = BTreeMap::new();
        for (name, value) in [
            ("http_proxy", proxy.url()),
            ("https_proxy", proxy.url()),
            ("no_proxy", proxy.no_proxy().into()),
        ] {
            variables.insert(name.to_uppercase(), value.clone());
            variables.insert(name.into(), value);
        }

        match self {
            Sandbox::Local(local) => local.network_env = variables,
            Sandbox::Remote(remote) => remote.network_env = variables,
        }
    }

    pub fn isolation(&self) -> Isolation {
        match self {
            Sandbox::Local(local) => local.isolation(),
            Sandbox::Remote(_) => Isolation::Container,
        }
    }

    /// Names the place in which commands run.
    pub fn boundary(&self) -> String {
        match self {
            Sandbox::Local(local) => local.boundary(),
            Sandbox::Remote(remote) => remote.boundary().into(),
        }
    }

    /// Gives directories to the user that commands run as.
    pub async fn grant_access(&self, dirs: &[&Path]) -> Result<()> {
        match self {
            Sandbox::Local(local) => local.grant_access(dirs).await,
            Sandbox::Remote(_) => Ok(()),
        }
    }

    /// Runs a command to its end, or to a cap. The error is that the sandbox itself failed.
    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        match self {
            Sandbox::Local(local) => local.run(launch).await,
            Sandbox::Remote(remote) => remote.run(launch).await,
        }
    }

    /// Starts `script`, hands its input and output to `interact`, and ends it when that returns.
    pub async fn with_pipes<T>(
        &self,
        script: &str,
        interact: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        match self {
            Sandbox::Local(local) => local.with_pipes(script, interact).await,
            Sandbox::Remote(remote) => remote.with_pipes(script, interact).await,
        }
    }
}
