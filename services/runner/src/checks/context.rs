//! What a check is given: the work that was claimed, and the means to look at it.

use std::time::Duration;

use muster_common::outbound::Guard;
use muster_proto::verification::v1::{Obligation, SealedFile, TaskBaseline};
use url::Url;

use crate::{
    config::Config,
    error::{CheckError, Result},
    sandbox::Sandbox,
    workspace::Workspace,
};

pub struct CheckContext<'a> {
    pub config: &'a Config,
    pub guard: &'a Guard,
    pub sandbox: &'a Sandbox,
    pub baseline: &'a TaskBaseline,
    /// The claimed commit.
    pub commit: &'a str,
    /// The files that differ between the baseline and the claimed commit.
    pub changed_paths: Vec<String>,
    pub workspace: Workspace<'a>,
    /// The task's sealed tests. They belong to its first check that names its `test_files`.
    pub sealed_files: &'a [SealedFile],
    /// The claim gives a reason for having no test of its change.
    pub unproved: bool,
}

impl CheckContext<'_> {
    /// A check's URL with the claimed commit in place of `{commit}`, if the guard permits it.
    pub fn url(&self, template: &str) -> Result<Url> {
        let url = template.replace("{commit}", self.commit);
        let url = url.parse().map_err(CheckError::permanent)?;
        self.guard.check(&url).map_err(CheckError::permanent)?;
        Ok(url)
    }
}

/// The obligation's own timeout, or `default` if it sets none.
pub fn timeout_or(obligation: &Obligation, default: Duration) -> Duration {
    match obligation.timeout_seconds {
        Some(seconds) => Duration::from_secs(seconds.cast_unsigned().into()),
        None => default,
    }
}
