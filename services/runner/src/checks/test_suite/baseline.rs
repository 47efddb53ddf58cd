//! The suite's run at the baseline, which is made once and kept for every task that asks for it.

use std::{fs, io::Write, path::Path};

use muster_suites::SuiteRun;
use tempfile::NamedTempFile;

use super::execute::{Execution, Suite};
use crate::{
    blocking,
    error::Result,
    workspace::{Layout, Workspace},
};

/// A run that was kept comes with no evidence.
pub async fn load_or_run(workspace: &Workspace<'_>, suite: &Suite<'_>) -> Result<Execution> {
    let commit = workspace.baseline_commit();
    if commit.is_empty() {
        // With no repository, nothing came before the claim.
        return Ok(Execution::default());
    }

    let path = workspace.baseline_result_path((SuiteRun::VERSION, suite.key()));
    let stored_path = path.clone();
    if let Some(run) = blocking::run(move || load(&stored_path)).await? {
        let evidence = Vec::new();
        return Ok(Execution { run, evidence });
    }

    let execution = suite.execute(workspace, Layout::plain(commit)).await?;
    blocking::run(move || {
        // A run that lacked its report or anything else is not kept: the machine may be mended.
        if execution.run.report.is_some() && execution.run.lacks.is_empty() {
            save(&path, &execution.run)?;
        }
        Ok(execution)
    })
    .await?
}

fn load(path: &Path) -> Option<SuiteRun> {
    let json = fs::read(path).ok()?;
    serde_json::from_slice(&json).ok()
}

/// Of two jobs that ran the same baseline at once, the first to finish is kept.
fn save(path: &Path, run: &SuiteRun) -> std::io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(run)?)?;
    let _ = file.persist_noclobber(path);
    Ok(())
}
