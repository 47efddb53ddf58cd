//! `command`: holds when the command exits with 0.

use muster_proto::verification::v1::{CommandCheck, Obligation, TrialResult};
use muster_suites::{signs, text::list_names};

use super::{
    context::{CheckContext, timeout_or},
    instrument,
    result::CheckResult,
};
use crate::{
    error::{CheckError, Result},
    evidence,
    sandbox::Finished,
    workspace::{Layout, Script, Workspace},
};

pub async fn run(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &CommandCheck,
) -> Result<CheckResult> {
    let script = script_of(context, obligation, check);
    let finished = run_at(&context.workspace, context.commit, script).await?;
    let output = instrument::output_evidence(&finished, script.text);

    if finished.exit == Ok(0) {
        return Ok(CheckResult::holds("It exited with 0.").with_evidence(output));
    }
    if let Some(lacking) = lacked_by_both(&context.workspace, script, &finished).await {
        let message = format!("it failed for want of {lacking}, which the baseline lacks too");
        return Err(CheckError::permanent(message).with_evidence(output));
    }
    let detail = format!("The command failed: {}.", finished.describe_exit());
    Ok(CheckResult::violated(detail).with_evidence(output))
}

pub async fn try_baseline(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &CommandCheck,
) -> Result<TrialResult> {
    let script = script_of(context, obligation, check);
    let finished = run_at(&context.workspace, context.commit, script).await?;

    let mut result = TrialResult::default();
    if finished.exit == Ok(0) {
        result.summary = "It exits with 0.".into();
        return Ok(result);
    }

    result.summary = format!(
        "It fails, so the work must mend that: {}.",
        finished.describe_exit()
    );
    result.output = Some(evidence::output_end(&finished.transcript(script.text)));
    result.warnings.extend(list_names(
        "Unless the work is to provide them, the setup must install these",
        signs::lacks(&finished.output).iter().map(String::as_str),
    ));
    Ok(result)
}

fn script_of<'a>(
    context: &CheckContext<'_>,
    obligation: &Obligation,
    check: &'a CommandCheck,
) -> Script<'a> {
    Script {
        text: &check.run,
        network: check.network,
        timeout: timeout_or(obligation, context.config.limits.timeout()),
    }
}

/// The error is that the command could not give a verdict on the work.
async fn run_at(workspace: &Workspace<'_>, commit: &str, script: Script<'_>) -> Result<Finished> {
    let checkout = workspace.fresh_checkout(Layout::plain(commit)).await?;
    let finished = checkout.run(script).await?;

    let had_a_fair_chance = || {
        let exit = instrument::exit_code(&finished)?;
        if exit != 0 {
            instrument::check_disk(checkout.path(), &[&finished.output])?;
            instrument::check_exit(exit)?;
            instrument::check_start(&finished.output)?;
        }
        Ok(())
    };
    had_a_fair_chance().map_err(|error: CheckError| {
        error.with_evidence(instrument::output_evidence(&finished, script.text))
    })?;
    Ok(finished)
}

/// What a failed command lacked, if it fails for want of that at the baseline too.
async fn lacked_by_both(
    workspace: &Workspace<'_>,
    script: Script<'_>,
    failed: &Finished,
) -> Option<String> {
    let lacking = signs::lacks(&failed.output);
    let baseline = workspace.baseline_commit();
    if lacking.is_empty() || baseline.is_empty() {
        return None;
    }

    let before = run_at(workspace, baseline, script).await.ok()?;
    if before.exit == Ok(0) {
        return None;
    }
    let lacked_before = signs::lacks(&before.output);
    lacking.intersection(&lacked_before).next().cloned()
}
