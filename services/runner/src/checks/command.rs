//! `command`: holds when it exits with 0.

use std::time::Duration;

use muster_proto::verification::v1::{CommandCheck, EvidenceType};

use super::{CheckContext, CheckError, CheckResult, evidence};
use crate::sandbox::Finished;

pub async fn check(
    context: &mut CheckContext<'_>,
    check: &CommandCheck,
    timeout: Duration,
) -> Result<CheckResult, CheckError> {
    context.workspace.fresh(context.commit).await?;
    let finished = context
        .workspace
        .run(context.commit, &check.run, check.network, timeout)
        .await?;
    let problems = (exit_code(&finished, &check.run)? != 0)
        .then(|| format!("The command failed: {}.", finished.ending()));
    let output = evidence(
        "output",
        EvidenceType::Test,
        &check.run,
        finished.transcript(&check.run),
    );
    Ok(CheckResult::unless(Vec::from_iter(problems), "It exited with 0.".into()).with(output))
}

/// The exit status, unless it says more about the sandbox than about the work.
pub fn exit_code(finished: &Finished, script: &str) -> Result<i32, CheckError> {
    const FILE_TOO_LARGE: i32 = 128 + nix::sys::signal::Signal::SIGXFSZ as i32;
    let why = match finished.exit {
        Ok(127) => {
            "a program was not found: the task's setup must install it, or the operator mount it"
                .into()
        }
        Ok(FILE_TOO_LARGE) => "it was stopped at its cap on the size of a file".into(),
        Ok(code) => return Ok(code),
        Err(_) => finished.ending(),
    };
    Err(CheckError {
        evidence: vec![evidence(
            "output",
            EvidenceType::Test,
            script,
            finished.transcript(script),
        )],
        ..CheckError::permanent(why)
    })
}
