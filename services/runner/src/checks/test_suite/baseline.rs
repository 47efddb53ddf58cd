//! The suite's run at the baseline, which is made once and kept for every task that asks for it.

use std::{fs, io, path::Path};

use super::{execute::Suite, model::SuiteRun};
use crate::{error::Result, workspace::Workspace};

pub async fn load_or_run(workspace: &mut Workspace<'_>, suite: &Suite<'_>) -> Result<SuiteRun> {
    let commit = workspace.baseline_commit();
    if commit.is_empty() {
        // With no repository, nothing came before the claim.
        return Ok(SuiteRun {
            exit: 0,
            report: None,
        });
    }

    let run_key = (
        suite.script.text,
        suite.report_pattern,
        suite.script.network,
    );
    let path = workspace.baseline_result_path(run_key);
    if let Some(run) = load(&path) {
        return Ok(run);
    }

    let checkout = workspace.fresh_checkout(commit).await?;
    let run = suite.execute(&checkout).await?.run;

    // A run with no report is not kept: that may be this machine's fault, which can be mended.
    if run.report.is_some() {
        save(&path, &run)?;
    }
    Ok(run)
}

fn load(path: &Path) -> Option<SuiteRun> {
    let json = fs::read(path).ok()?;
    serde_json::from_slice(&json).ok()
}

fn save(path: &Path, run: &SuiteRun) -> io::Result<()> {
    fs::write(path, serde_json::to_vec(run)?)
}
