//! What the runs of one check share.

use std::sync::Arc;

use muster_proto::verification::v1::TestsCheck;
use muster_suites::{
    Rules, SuiteRun,
    crossing::{Change, Edits},
    globs,
};

use crate::{
    blocking,
    checks::{CheckContext, test_suite::execute::Suite},
    error::{CheckError, Result},
    workspace::{Layout, Workspace},
};

pub struct Crossing<'a, 'w> {
    pub workspace: &'a Workspace<'w>,
    pub suite: &'a Suite<'a>,
    /// The claimed commit.
    pub commit: &'a str,
    pub rules: Rules,
    pub change: Arc<Change>,
    /// The edits that give the claim the baseline's tests.
    pub old_tests: Edits,
    pub baseline: Arc<SuiteRun>,
}

impl<'a, 'w> Crossing<'a, 'w> {
    pub async fn new(
        context: &'a CheckContext<'w>,
        suite: &'a Suite<'a>,
        check: &TestsCheck,
        rules: Rules,
        baseline: SuiteRun,
    ) -> Result<Self> {
        let workspace = &context.workspace;
        let before = workspace.project(workspace.baseline_commit(), "").await?;
        let after = workspace.project(context.commit, "").await?;
        let test_files = globs::compile(&check.test_files).map_err(CheckError::permanent)?;

        let paths = context.changed_paths.clone();
        let change = blocking::run(move || Change::new(before, after, paths, test_files)).await?;
        Ok(Crossing {
            workspace,
            suite,
            commit: context.commit,
            rules,
            old_tests: change.to_old_tests(),
            change: Arc::new(change),
            baseline: Arc::new(baseline),
        })
    }

    pub async fn run_baseline_again(&self) -> Result<SuiteRun> {
        let layout = Layout {
            name: "baseline",
            ..Layout::plain(self.workspace.baseline_commit())
        };
        Ok(self.suite.execute(self.workspace, layout).await?.run)
    }
}
