//! What the runs of one check share.

use std::sync::Arc;

use muster_suites::{Rules, SuiteRun, crossing::Change};

use crate::{
    checks::test_suite::execute::Suite,
    error::Result,
    workspace::{Layout, Workspace},
};

pub struct Crossing<'a, 'w> {
    pub workspace: &'a Workspace<'w>,
    pub suite: &'a Suite<'a>,
    /// The claimed commit.
    pub commit: &'a str,
    pub rules: Rules,
    pub change: Arc<Change>,
    pub baseline: Arc<SuiteRun>,
}

impl Crossing<'_, '_> {
    pub async fn run_baseline_again(&self) -> Result<SuiteRun> {
        let layout = Layout {
            name: "baseline",
            ..Layout::plain(self.workspace.baseline_commit())
        };
        Ok(self.suite.execute(self.workspace, layout).await?.run)
    }
}
