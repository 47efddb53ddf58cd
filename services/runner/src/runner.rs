//! What all the jobs of one runner process have to work with.

use std::{net::SocketAddr, path::Path, sync::Arc, thread};

use anyhow::{Context, Result};
use muster_common::outbound::Guard;
use muster_proto::verification::v1::ReportJobRequest;
use tokio::sync::OnceCell;

use crate::{
    config::Config,
    error,
    sandbox::{Launch, Sandbox},
    state_dir::StateDir,
};

/// Prints the place and the version of each toolchain that a command would find.
const DESCRIBE_TOOLCHAINS: &str = "\
for program in python3 node rustc; do command -v $program && $program --version; done
command -v go && go version";

pub struct Runner {
    pub config: Config,
    pub guard: Guard,
    pub sandbox: Sandbox,
    pub state: StateDir,
    /// Each running job holds a clone of this, and so is counted.
    pub running_jobs: Arc<()>,
    toolchains: OnceCell<String>,
}

impl Runner {
    /// Opens the state directory, and makes sure that the sandbox works.
    pub async fn start(
        config: Config,
        guard: Guard,
        executor: Option<SocketAddr>,
        dir: &Path,
    ) -> Result<Self> {
        let state = StateDir::open(dir).with_context(|| format!("cannot use {}", dir.display()))?;
        let mut sandbox = match executor {
            Some(address) => Sandbox::executor(address, &config, dir, state.scratch()).await?,
            None => Sandbox::local(&config, dir, state.scratch()).await?,
        };
        if let Some(proxy) = guard.proxy() {
            sandbox.use_proxy(proxy);
        }

        Ok(Runner {
            config,
            guard,
            sandbox,
            state,
            running_jobs: Arc::default(),
            toolchains: OnceCell::new(),
        })
    }

    /// Whether each running job could have two cores.
    pub fn has_spare_core(&self) -> bool {
        let jobs = Arc::strong_count(&self.running_jobs) - 1;
        thread::available_parallelism().is_ok_and(|cores| cores.get() >= 2 * jobs)
    }

    /// Describes the toolchains and the variables that commands get, as they were when first asked.
    pub async fn toolchains(&self) -> error::Result<&String> {
        let describe = || async {
            let launch = Launch {
                script: DESCRIBE_TOOLCHAINS,
                timeout: self.config.limits.timeout(),
                ..Launch::default()
            };
            let versions = self.sandbox.run(launch).await?.output;
            Ok(format!(
                "{versions} {:?} {:?}",
                self.sandbox.isolation(),
                self.config.env
            ))
        };
        self.toolchains.get_or_try_init(describe).await
    }

    /// A report that says only where the checks run.
    pub fn empty_report(&self) -> ReportJobRequest {
        ReportJobRequest {
            boundary: Some(self.sandbox.boundary()),
            isolation: Some(self.sandbox.isolation().as_str().into()),
            ..ReportJobRequest::default()
        }
    }
}
