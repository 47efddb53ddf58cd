//! `command`: holds when the command exits with 0.

use muster_proto::verification::v1::{CommandCheck, Evidence, EvidenceType, Obligation};
use nix::sys::signal::Signal;

use super::{
    context::{CheckContext, timeout_or},
    result::CheckResult,
};
use crate::{
    error::{CheckError, Result},
    evidence,
    sandbox::Finished,
    workspace::Script,
};

// The exit statuses that say more about the sandbox than about the work.
const PROGRAM_NOT_FOUND: i32 = 127;
const FILE_TOO_LARGE: i32 = 128 + Signal::SIGXFSZ as i32;

pub async fn run(
    context: &mut CheckContext<'_>,
    obligation: &Obligation,
    check: &CommandCheck,
) -> Result<CheckResult> {
    let script = Script {
        text: &check.run,
        network: check.network,
        timeout: timeout_or(obligation, context.config.limits.timeout()),
    };
    let checkout = context.workspace.fresh_checkout(context.commit).await?;
    let finished = checkout.run(script).await?;

    let result = match exit_code(&finished, &check.run)? {
        0 => CheckResult::holds("It exited with 0."),
        _ => CheckResult::violated(format!("The command failed: {}.", finished.describe_exit())),
    };
    Ok(result.with_evidence(output_evidence(&finished, &check.run)))
}

/// The command's exit status. It is an error if the command could not give a verdict on the work.
pub fn exit_code(finished: &Finished, script: &str) -> Result<i32> {
    let error = match finished.exit {
        Ok(PROGRAM_NOT_FOUND) => CheckError::permanent(
            "a program was not found: the task's setup must install it, or the operator mount it",
        ),
        Ok(FILE_TOO_LARGE) => {
            CheckError::permanent("it was stopped at its cap on the size of a file")
        }
        Ok(code) => return Ok(code),
        Err(_) => CheckError::permanent(finished.describe_exit()),
    };
    Err(error.with_evidence(output_evidence(finished, script)))
}

pub fn output_evidence(finished: &Finished, script: &str) -> Evidence {
    let transcript = finished.transcript(script);
    evidence::text("output", EvidenceType::Test, script, transcript)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exit_code_of(exit: Result<i32, String>) -> Result<i32> {
        let finished = Finished {
            exit,
            output: String::new(),
        };
        exit_code(&finished, "make")
    }

    #[test]
    fn an_ordinary_failure_is_a_verdict_on_the_work() {
        assert_eq!(exit_code_of(Ok(2)).unwrap(), 2);
    }

    #[test]
    fn a_missing_program_or_a_cap_is_a_permanent_error_with_the_output() {
        for exit in [
            Ok(PROGRAM_NOT_FOUND),
            Ok(FILE_TOO_LARGE),
            Err("9 seconds".into()),
        ] {
            let error = exit_code_of(exit).unwrap_err();

            assert!(!error.retryable, "{error:?}");
            assert_eq!(error.evidence[0].id, "output");
        }
    }
}
