//! Tells a command that failed from one that never had a fair chance to succeed.

use std::path::Path;

use muster_proto::verification::v1::{Evidence, EvidenceType};
use muster_suites::signs;
use nix::sys::{signal::Signal, statvfs::statvfs};

use crate::{
    error::{CheckError, Result},
    evidence,
    sandbox::Finished,
};

// The exit statuses that say more about the sandbox than about the work.
const CANNOT_EXECUTE: i32 = 126;
const PROGRAM_NOT_FOUND: i32 = 127;
const KILLED: i32 = 128 + Signal::SIGKILL as i32;
const FILE_TOO_LARGE: i32 = 128 + Signal::SIGXFSZ as i32;

/// A disk with less room than this is full.
const MIN_FREE_BYTES: u128 = 1 << 20;

/// The command's exit status. It is an error if the command was stopped at a cap.
pub fn exit_code(finished: &Finished) -> Result<i32> {
    let stopped = |_| finished.cap_error(finished.describe_exit());
    finished.exit.clone().map_err(stopped)
}

/// An error if the exit status is one that the shell gives for a program that did not run through.
pub fn check_exit(exit: i32) -> Result<()> {
    let problem = match exit {
        CANNOT_EXECUTE => "a program could not be started",
        PROGRAM_NOT_FOUND => {
            "a program was not found: the task's setup must install it, or the operator mount it"
        }
        KILLED => "a program was killed, as happens when the machine runs out of memory",
        FILE_TOO_LARGE => "it was stopped at its cap on the size of a file",
        _ => return Ok(()),
    };
    Err(CheckError::permanent(problem))
}

/// An error if a failed command's output says that its program could not get going.
pub fn check_start(output: &str) -> Result<()> {
    match signs::could_not_start(output) {
        Some(line) => Err(CheckError::permanent(format!(
            "a program could not start: {}",
            line.trim()
        ))),
        None => Ok(()),
    }
}

/// An error if the disk under `checkout` is full, or if a failed command says that one was.
///
/// It is not retried, or printing those words would buy a flaky test more tries.
pub fn check_disk(checkout: &Path, texts: &[&str]) -> Result<()> {
    let is_full = statvfs(checkout).is_ok_and(|disk| {
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        disk.blocks() > 0 && free < MIN_FREE_BYTES
    });

    if is_full || texts.iter().any(|text| signs::disk_was_full(text)) {
        return Err(CheckError::permanent("the runner's disk was full"));
    }
    Ok(())
}

pub fn output_evidence(finished: &Finished, script: &str) -> Evidence {
    let transcript = finished.transcript(script);
    evidence::text("output", EvidenceType::Test, script, transcript)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_failure_is_a_verdict_on_the_work() {
        assert!(check_exit(2).is_ok());
        assert!(check_start("assertion failed").is_ok());
    }

    #[test]
    fn a_program_that_did_not_run_through_is_a_permanent_error() {
        for exit in [CANNOT_EXECUTE, PROGRAM_NOT_FOUND, KILLED, FILE_TOO_LARGE] {
            assert!(!check_exit(exit).unwrap_err().retryable, "{exit}");
        }
    }
}
