//! Makes the proof run, where one is needed: the baseline's code, with the claim's tests.

use std::sync::Arc;

use muster_proto::verification::v1::Outcome;
use muster_suites::{
    SuiteRun,
    crossing::{
        Edits,
        proof::{self, Proof},
    },
};

use super::context::Crossing;
use crate::{
    blocking,
    error::{CheckError, Result},
    workspace::Layout,
};

const NO_PROOF: &str = "No test shows that the change does anything. \
                        Add a test that fails without the change, and passes with it. \
                        If none can, say why with `muster task done --unproved REASON`.";
const SAID_UNPROVED: &str = "No test shows that the change does anything, and the claim says why.";

pub enum Proved {
    /// A sentence that names the tests.
    By(String),
    /// No proof was asked for, and the runs that were made anyway gave none.
    NotAsked,
    /// What becomes of the check, and why.
    No(Outcome, String),
}

/// `unproved` is whether the claim gives a reason for having no proof.
pub async fn find(
    crossing: &Crossing<'_, '_>,
    own: &Arc<SuiteRun>,
    is_asked_for: bool,
    unproved: bool,
) -> Result<Proved> {
    let tests_changed = !crossing.change.changed_tests().is_empty();
    let mut proof = read(crossing, crossing.baseline.clone(), own).await?;

    let is_settled = !tests_changed || is_shown_by_guard(crossing, own).await?;
    if !is_settled && !is_asked_for {
        // A template's task counts as verified work only with proof, so that is looked for.
        if crossing.workspace.policy().template.is_none() {
            return Ok(Proved::NotAsked);
        }
        proof = try_old_code(crossing, own).await.unwrap_or(Proof::None);
    } else if !is_settled {
        // The test of a fix for an endless loop meets a cap here, which a person should know.
        proof = try_old_code(crossing, own)
            .await
            .map_err(|error| CheckError {
                message: format!(
                    "the tests pass, and could not be run without the change: {}",
                    error.message
                ),
                ..error
            })?;
    }

    let change = crossing.change.clone();
    let proof = blocking::run(move || proof::weigh(proof, &change)).await?;
    Ok(match proof {
        Proof::Failed(sentence) | Proof::Absent(sentence) => Proved::By(sentence),
        _ if !is_asked_for => Proved::NotAsked,
        Proof::Untried(sentence) => Proved::No(Outcome::NeedsPerson, sentence),
        Proof::None if unproved => Proved::No(Outcome::NeedsPerson, SAID_UNPROVED.into()),
        Proof::None => Proved::No(Outcome::Unmet, NO_PROOF.into()),
    })
}

/// Whether the guard run has shown that a test which failed at the baseline passes as it was there.
async fn is_shown_by_guard(crossing: &Crossing<'_, '_>, own: &Arc<SuiteRun>) -> Result<bool> {
    if crossing.rules.tolerate_old_failures {
        return Ok(false);
    }
    let baseline = crossing.baseline.clone();
    let own = own.clone();
    blocking::run(move || proof::mends_a_failure(&baseline, &own)).await
}

/// Tries the changed test files alone first. Only a test that really fails there is believed.
async fn try_old_code(crossing: &Crossing<'_, '_>, own: &Arc<SuiteRun>) -> Result<Proof> {
    let change = &crossing.change;
    let changed: Vec<_> = change.changed_tests().into_iter().collect();

    let mut shortened = change.only(&changed, crossing.suite.command());
    if !shortened.is_empty() {
        shortened.extend(change.to_new_tests());
        let proof = read(crossing, run_with(crossing, &shortened).await?, own).await?;
        if matches!(proof, Proof::Failed(_)) {
            return Ok(proof);
        }
    }
    read(
        crossing,
        run_with(crossing, &change.to_new_tests()).await?,
        own,
    )
    .await
}

async fn run_with(crossing: &Crossing<'_, '_>, edits: &Edits) -> Result<Arc<SuiteRun>> {
    let layout = Layout {
        name: "proof",
        commit: crossing.workspace.baseline_commit(),
        crossing: Some((edits, crossing.commit)),
        old_tests: None,
    };
    let execution = crossing.suite.execute(crossing.workspace, layout).await?;
    Ok(Arc::new(execution.run))
}

async fn read(
    crossing: &Crossing<'_, '_>,
    old_code: Arc<SuiteRun>,
    own: &Arc<SuiteRun>,
) -> Result<Proof> {
    let baseline = crossing.baseline.clone();
    let own = own.clone();
    blocking::run(move || proof::find(&baseline, &old_code, &own)).await
}
