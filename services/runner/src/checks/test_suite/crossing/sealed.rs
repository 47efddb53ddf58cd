//! Runs a task's sealed tests, in a copy that has no network and is thrown away.
//!
//! The code under test can read them and print them. So nothing of such a run leaves this module
//! but counts, fixed sentences, and one piece of evidence that is marked as sealed.

use std::{fs, io};

use muster_proto::verification::v1::{Evidence, EvidenceType, Outcome, SealedFile, TestsCheck};
use muster_suites::{
    SuiteRun,
    crossing::{
        Edit, Edits,
        sealed::{self, Counts},
    },
};

use super::{context::Crossing, guard::Guarded};
use crate::{
    checks::{CheckContext, test_suite::execute::Suite},
    error::{CheckError, Result},
    evidence,
    workspace::{Layout, Workspace},
};

const NOT_MADE: &str = "the sealed tests could not be run; a person can read why";

pub struct Sealed {
    pub outcome: Outcome,
    /// Some of them do not pass at the baseline.
    pub is_proof: bool,
    pub sentence: String,
    pub evidence: Evidence,
}

/// The task's sealed tests, if this is the check that runs them.
pub fn files_for<'a>(context: &CheckContext<'a>, check: &TestsCheck) -> &'a [SealedFile] {
    let obligations = context.workspace.policy().obligations.iter();
    let mut suites = obligations.filter_map(|obligation| obligation.tests.as_ref());

    match suites.find(|suite| !suite.test_files.is_empty()) {
        Some(first) if first == check => context.sealed_files,
        _ => &[],
    }
}

/// `None` if the check has no sealed tests.
pub async fn run(
    crossing: &Crossing<'_, '_>,
    files: &[SealedFile],
    guarded: &Guarded,
    own: &SuiteRun,
) -> Result<Option<Sealed>> {
    if files.is_empty() {
        return Ok(None);
    }
    let Crossing {
        workspace, suite, ..
    } = *crossing;

    // The claim's own test files could disarm the sealed ones. They are used only where the old
    // ones are broken, which sends the claim to a person in any case.
    let (edits, plain) = match &guarded.whole_run {
        Some(run) if guarded.broken.sentence.is_none() => (crossing.change.to_old_tests(), &**run),
        _ => (Edits::new(), own),
    };
    let (now, evidence) = count(workspace, suite, crossing.commit, edits, files, plain).await?;
    let before = try_baseline(workspace, suite, files, &crossing.baseline).await?;

    let (outcome, sentence) = if now.not_passed > 0 {
        (
            Outcome::Unmet,
            format!("Sealed tests that do not pass: {}.", now.not_passed),
        )
    } else if now.passed < before.passed + before.not_passed {
        (
            Outcome::NeedsPerson,
            "Fewer sealed tests ran than at the baseline.".into(),
        )
    } else if now == Counts::default() {
        (Outcome::NeedsPerson, "No sealed test ran.".into())
    } else if before.not_passed > 0 {
        (
            Outcome::Holds,
            "The sealed tests pass, and without the change they do not.".into(),
        )
    } else {
        (Outcome::Holds, "The sealed tests pass.".into())
    };
    Ok(Some(Sealed {
        outcome,
        is_proof: before.not_passed > 0,
        sentence,
        evidence,
    }))
}

/// Counts the sealed tests on the baseline's code, of which `baseline` is the run without them.
pub async fn try_baseline(
    workspace: &Workspace<'_>,
    suite: &Suite<'_>,
    files: &[SealedFile],
    baseline: &SuiteRun,
) -> Result<Counts> {
    let path = workspace.baseline_result_path((suite.key(), workspace.policy().sealed_sha256()));
    let kept = fs::read(&path).ok();
    if let Some(counts) = kept.and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(counts);
    }

    let commit = workspace.baseline_commit();
    let (counts, _) = count(workspace, suite, commit, Edits::new(), files, baseline).await?;
    fs::write(path, serde_json::to_vec(&counts).map_err(io::Error::from)?)?;
    Ok(counts)
}

async fn count(
    workspace: &Workspace<'_>,
    suite: &Suite<'_>,
    commit: &str,
    mut edits: Edits,
    files: &[SealedFile],
    plain: &SuiteRun,
) -> Result<(Counts, Evidence)> {
    let dir = workspace.project(commit, workspace.policy().dir()).await?;
    for file in files {
        edits.insert(
            dir.path_from_root(&file.path),
            Edit::Write(file.content.clone()),
        );
    }
    let layout = Layout {
        name: "sealed",
        commit,
        crossing: Some((&edits, workspace.baseline_commit())),
    };

    let command = suite.command_without_fail_fast();
    let offline = suite.with_command(&command).without_network();
    match offline.execute(workspace, layout).await {
        Ok(execution) => Ok((
            sealed::count(plain, &execution.run),
            seal("", &execution.evidence),
        )),
        Err(error) => {
            let evidence = seal(&error.message, &error.evidence);
            Err(CheckError::permanent(NOT_MADE).with_evidence(evidence))
        }
    }
}

/// Its random first line keeps anyone from guessing the text by its digest.
fn seal(message: &str, pieces: &[Evidence]) -> Evidence {
    let mut lines = vec![format!("{:032x}", rand::random::<u128>()), message.into()];
    lines.extend(pieces.iter().map(|piece| piece.content().to_owned()));

    Evidence {
        sealed: true,
        ..evidence::text(
            "sealed",
            EvidenceType::Test,
            "the sealed tests",
            lines.join("\n"),
        )
    }
}
