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
        sealed::{self, Contents, Counts},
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
const HAS_NETWORK: &str = "this runner cannot take the network from sealed tests, \
                           so the code under test could send them out; use one with bubblewrap, \
                           or set allow_sealed_with_network in its configuration";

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
        Some(run) if guarded.broken.sentence.is_none() => (&crossing.old_tests, &**run),
        _ => (&Edits::new(), own),
    };
    let (now, evidence) = count(workspace, suite, crossing.commit, edits, files, plain).await?;
    let before = try_baseline(workspace, suite, files, &crossing.baseline).await?;

    let contents = read_contents(workspace, files).await?;
    let (outcome, sentence) = judge(&contents, before, now);
    Ok(Some(Sealed {
        outcome,
        is_proof: before.failures(&contents) > 0,
        sentence,
        evidence,
    }))
}

fn judge(contents: &Contents, before: Counts, now: Counts) -> (Outcome, String) {
    if now.failures(contents) > 0 {
        // Code that writes its own report must not be able to send a large number out.
        let most = contents.tests.max(before.total() + before.others_failed);
        let shown = now.failures(contents).min(most).max(1);
        let sentence = format!("Sealed tests that do not pass: {shown}.");
        return (Outcome::Unmet, sentence);
    }

    let (outcome, sentence) = if now.others_failed > before.others_failed {
        let sentence = "Old tests fail beside the sealed ones, and pass without them.";
        (Outcome::NeedsPerson, sentence)
    } else if now.passed < before.total() {
        let sentence = "Fewer sealed tests ran than at the baseline.";
        (Outcome::NeedsPerson, sentence)
    } else if now.passed == 0 && !contents.replaces_data {
        (Outcome::NeedsPerson, "No sealed test ran.")
    } else if before.failures(contents) > 0 {
        let sentence = "The sealed tests pass, and without the change they do not.";
        (Outcome::Holds, sentence)
    } else {
        (Outcome::Holds, "The sealed tests pass.")
    };
    (outcome, sentence.into())
}

pub async fn read_contents(workspace: &Workspace<'_>, files: &[SealedFile]) -> Result<Contents> {
    let dir = workspace.policy().dir();
    let baseline = workspace.project(workspace.baseline_commit(), dir).await?;
    let files = files.iter().map(|file| (&*file.path, &*file.content));
    Ok(Contents::new(&baseline, files))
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
    let (counts, _) = count(workspace, suite, commit, &Edits::new(), files, baseline).await?;
    fs::write(path, serde_json::to_vec(&counts).map_err(io::Error::from)?)?;
    Ok(counts)
}

async fn count(
    workspace: &Workspace<'_>,
    suite: &Suite<'_>,
    commit: &str,
    old_tests: &Edits,
    files: &[SealedFile],
    plain: &SuiteRun,
) -> Result<(Counts, Evidence)> {
    if !workspace.may_run_sealed_tests() {
        return Err(CheckError::permanent(HAS_NETWORK));
    }
    let contents = read_contents(workspace, files).await?;

    let mut edits = old_tests.clone();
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
        old_tests: Some(old_tests),
    };

    let command = suite.command_without_fail_fast();
    let offline = suite.with_command(&command).without_network();
    match offline.execute(workspace, layout).await {
        Ok(execution) => Ok((
            sealed::count(&contents, plain, &execution.run),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(passed: usize, not_passed: usize, others_failed: usize) -> Counts {
        Counts {
            passed,
            not_passed,
            others_failed,
        }
    }

    #[test]
    fn no_more_failures_are_told_than_there_are_sealed_tests() {
        let (_, sentence) = judge(&Contents::default(), counts(1, 2, 0), counts(0, 77, 0));

        assert_eq!(sentence, "Sealed tests that do not pass: 3.");
    }

    #[test]
    fn an_old_test_that_fails_in_the_sealed_run_never_returns_the_work() {
        let outcome = |before, now| judge(&Contents::default(), before, now).0;

        assert_eq!(outcome(counts(0, 1, 1), counts(1, 0, 1)), Outcome::Holds);
        assert_eq!(
            outcome(counts(0, 1, 0), counts(1, 0, 1)),
            Outcome::NeedsPerson
        );
    }
}
