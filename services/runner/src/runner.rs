//! What all the jobs of one runner process have to work with.

use std::{net::SocketAddr, path::Path};

use anyhow::{Context, Result};
use muster_common::outbound::Guard;
use muster_proto::verification::v1::ReportJobRequest;

use crate::{config::Config, sandbox::Sandbox, state_dir::StateDir};

pub struct Runner {
    pub config: Config,
    pub guard: Guard,
    pub sandbox: Sandbox,
    pub state: StateDir,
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
        let sandbox = match executor {
            Some(address) => Sandbox::executor(address, &config, dir, state.scratch()).await?,
            None => Sandbox::local(&config, dir, state.scratch()).await?,
        };

        Ok(Runner {
            config,
            guard,
            sandbox,
            state,
        })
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
