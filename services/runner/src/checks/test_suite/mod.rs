//! `tests`: runs a suite at the baseline and at the claimed commit, and collects the reports that each run wrote.

mod compare;
mod junit;

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use globset::GlobBuilder;
use muster_proto::verification::v1::{Evidence, EvidenceType, TestsCheck};
use walkdir::WalkDir;

use self::{compare::Run, junit::Report};
use super::{CheckContext, CheckError, CheckResult, command, evidence};
use crate::{output::Output, workspace::Workspace};

const MAX_REPORT_BYTES: u64 = 256 << 20;

pub async fn check(
    context: &mut CheckContext<'_>,
    check: &TestsCheck,
    timeout: Duration,
) -> Result<CheckResult, CheckError> {
    // First, so that its setup can fill the download cache.
    let before = baseline(&mut context.workspace, check, timeout).await;
    if let Some(trouble) = before
        .as_ref()
        .err()
        .filter(|trouble| trouble.retryable && trouble.evidence.is_empty())
    {
        return Err(trouble.clone());
    }
    let (now, evidence) = run(&mut context.workspace, context.commit, check, timeout).await?;
    Ok(CheckResult {
        evidence,
        ..compare::judge(
            check,
            before.as_ref().map_err(|trouble| trouble.why.as_str()),
            &now,
        )
    })
}

async fn baseline(
    workspace: &mut Workspace<'_>,
    check: &TestsCheck,
    timeout: Duration,
) -> Result<Run, CheckError> {
    let (commit, record) = (
        workspace.baseline,
        workspace.baseline_record((&check.run, &check.report, check.network)),
    );
    if commit.is_empty() {
        // With no repository there is nothing that came before.
        return Ok(Run {
            exit: 0,
            report: None,
        });
    }
    if let Some(known) = fs::read(&record)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
    {
        return Ok(known);
    }
    let (run, _) = run(workspace, commit, check, timeout).await?;
    // A run with no report may be this machine's fault, which its operator can mend.
    if run.report.is_some() {
        fs::write(record, serde_json::to_vec(&run).unwrap_or_default())?;
    }
    Ok(run)
}

async fn run(
    workspace: &mut Workspace<'_>,
    commit: &str,
    check: &TestsCheck,
    timeout: Duration,
) -> Result<(Run, Vec<Evidence>), CheckError> {
    let work = workspace.fresh(commit).await?;
    // Whatever is there now was committed, or made by the setup.
    reports(&work, &check.report)?
        .iter()
        .try_for_each(fs::remove_file)?;
    let finished = workspace
        .run(commit, &check.run, check.network, timeout)
        .await?;
    let exit = command::exit_code(&finished, &check.run)?;

    let mut pieces = vec![evidence(
        "output",
        EvidenceType::Test,
        &check.run,
        finished.transcript(&check.run),
    )];
    let (mut report, mut raw) = (None::<Report>, Output::default());
    // A link could lead out of the checkout, and an empty file is what a redirection leaves when nothing ran.
    for path in reports(&work, &check.report)?.iter().filter(|path| {
        path.symlink_metadata()
            .is_ok_and(|it| it.is_file() && it.len() > 0)
    }) {
        let bounded = || File::open(path).map(|file| file.take(MAX_REPORT_BYTES));
        if let Err(problem) = report.get_or_insert_default().read(bounded()?) {
            let name = path.strip_prefix(&work).unwrap_or(path).display();
            return Err(CheckError {
                evidence: pieces,
                ..CheckError::permanent(format!("the report {name} cannot be read: {problem}"))
            });
        }
        std::io::copy(&mut bounded()?, &mut raw)?;
    }
    pieces.extend(
        (!raw.is_empty())
            .then(|| evidence("report", EvidenceType::Test, &check.report, raw.text())),
    );
    Ok((Run { exit, report }, pieces))
}

/// Follows no link.
fn reports(work: &Path, pattern: &str) -> Result<Vec<PathBuf>, CheckError> {
    let pattern = pattern.trim().trim_start_matches("./");
    let glob = GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()
        .map_err(CheckError::permanent)?
        .compile_matcher();
    let depth = if pattern.contains("**") {
        32
    } else {
        pattern.split('/').count()
    };
    let files = WalkDir::new(work)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    Ok(files
        .map(walkdir::DirEntry::into_path)
        .filter(|path| {
            path.strip_prefix(work)
                .is_ok_and(|path| glob.is_match(path))
        })
        .collect())
}
