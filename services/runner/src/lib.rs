//! The runner: leases jobs over gRPC, goes and looks, and reports. It has a key, and no access to the database.

mod boundary;
mod checks;
pub mod config;
mod error;
mod evidence;
mod files;
mod git;
mod job;
mod judge;
mod output;
mod queue;
mod sandbox;
mod workspace;

use std::{net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use muster_common::{client::Channel, outbound::Guard};
use secrecy::SecretString;
use tempfile::TempDir;

pub use self::{boundary::boundary, sandbox::executor};
use self::{
    config::Config,
    queue::Queue,
    sandbox::{Local, Remote, Sandbox},
    workspace::Shared,
};

pub struct Settings {
    pub server: Channel,
    pub key: SecretString,
    pub config: Config,
    pub guard: Guard,
    /// How many jobs run at once.
    pub jobs: usize,
    /// Runs the commands, in place of bubblewrap.
    pub executor: Option<SocketAddr>,
}

/// What every job of a runner has to work with.
struct Runner {
    config: Config,
    guard: Guard,
    sandbox: Sandbox,
    shared: Shared,
    scratch: TempDir,
}

/// Checks claims until it is dropped, or its key is refused. Checkouts and caches go in `dir`.
pub async fn run(settings: Settings, dir: &Path) -> Result<()> {
    let (shared, scratch) =
        Shared::open(dir).with_context(|| format!("cannot use {}", dir.display()))?;
    let sandbox = match settings.executor {
        Some(address) => Sandbox::Executor(Remote::tested(address, &settings.config, dir).await?),
        None => Sandbox::Local(Local::tested(&settings.config, dir, scratch.path()).await?),
    };
    let runner = Runner {
        config: settings.config,
        guard: settings.guard,
        sandbox,
        shared,
        scratch,
    };
    let queue = Queue::new(&settings.server, &settings.key)?;
    tracing::info!(
        isolation = runner.sandbox.isolation(),
        "the runner is ready"
    );
    try_join_all((0..settings.jobs).map(|_| queue.serve(|lease| job::run(&runner, lease))))
        .await
        .map(drop)
}

/// Asks a model about claims until it is dropped, or its key is refused.
pub async fn judge(settings: Settings) -> Result<()> {
    let model = settings
        .config
        .judge
        .as_ref()
        .context("a judge needs a [judge] table in its configuration")?;
    let judge = judge::Judge::new(model, settings.guard.clone(), Duration::from_secs(120))?;
    let queue = Queue::new(&settings.server, &settings.key)?;
    tracing::info!(model = model.model, "the judge is ready");
    try_join_all((0..settings.jobs).map(|_| queue.serve(|lease| judge.run(lease))))
        .await
        .map(drop)
}
