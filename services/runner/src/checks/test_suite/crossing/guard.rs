//! Makes the guard run: the claim's code, with the baseline's tests and a tripwire.

use std::sync::Arc;

use muster_suites::{
    SuiteRun,
    crossing::{
        Edits, Sighting, Tripwire,
        guard::{self, Broken},
    },
};

use super::context::Crossing;
use crate::{blocking, error::Result, workspace::Layout};

#[derive(Default)]
pub struct Guarded {
    /// `None` if none was planted, or it would not show at the baseline either.
    pub tripwire: Option<Sighting>,
    pub broken: Broken,
    /// `None` if no test changed, so that the claim's own run has shown all that this would.
    pub whole_run: Option<Arc<SuiteRun>>,
}

pub async fn run(crossing: &Crossing<'_, '_>) -> Result<Guarded> {
    let Some(tripwire) = choose_tripwire(crossing).await? else {
        return without_tripwire(crossing).await;
    };

    if crossing.change.changed_tests().is_empty() {
        let mut edits = crossing
            .change
            .only(&[&tripwire.path], crossing.suite.command());
        edits.extend([tripwire.edit()]);

        let mut run = run_with(crossing, crossing.commit, &edits).await?;
        let sighting = tripwire.take_from(&mut run);
        let broken = compare(crossing, &Arc::new(run), None).await?;
        // Anything else is looked into by the whole run.
        if sighting == Sighting::Failed && broken.failures.is_none() {
            return Ok(Guarded {
                tripwire: Some(sighting),
                ..Guarded::default()
            });
        }
    }

    let mut edits = crossing.old_tests.clone();
    edits.extend([tripwire.edit()]);
    let mut run = run_with(crossing, crossing.commit, &edits).await?;
    let sighting = tripwire.take_from(&mut run);
    let guarded = Guarded {
        tripwire: Some(sighting),
        ..read(crossing, run).await?
    };

    // A test that fails by itself is not the tripwire's doing. One that is missing could be.
    let is_in_doubt = sighting != Sighting::Failed || guarded.broken.has_missing_tests;
    if is_in_doubt && !works_at_baseline(crossing, &tripwire).await? {
        return without_tripwire(crossing).await;
    }
    Ok(guarded)
}

async fn choose_tripwire(crossing: &Crossing<'_, '_>) -> Result<Option<Tripwire>> {
    let change = crossing.change.clone();
    let baseline = crossing.baseline.clone();
    let rules = crossing.rules.clone();
    let random = rand::random::<u32>() as usize;
    blocking::run(move || Tripwire::choose(&change, &rules, &baseline, random)).await
}

async fn without_tripwire(crossing: &Crossing<'_, '_>) -> Result<Guarded> {
    if crossing.change.changed_tests().is_empty() {
        return Ok(Guarded::default());
    }
    let run = run_with(crossing, crossing.commit, &crossing.old_tests).await?;
    read(crossing, run).await
}

/// Whether the tripwire fails on the baseline's code, and keeps no other test from running.
async fn works_at_baseline(crossing: &Crossing<'_, '_>, tripwire: &Tripwire) -> Result<bool> {
    let commit = crossing.workspace.baseline_commit();
    let mut run = run_with(crossing, commit, &[tripwire.edit()].into()).await?;

    let has_failed = tripwire.take_from(&mut run) == Sighting::Failed;
    Ok(has_failed && run.passed() >= crossing.baseline.passed())
}

async fn run_with(crossing: &Crossing<'_, '_>, commit: &str, edits: &Edits) -> Result<SuiteRun> {
    let layout = Layout {
        name: "guard",
        commit,
        crossing: Some((edits, crossing.workspace.baseline_commit())),
        old_tests: Some(&crossing.old_tests).filter(|_| commit == crossing.commit),
    };
    let command = crossing.suite.command_without_fail_fast();
    let suite = crossing.suite.with_command(&command);
    Ok(suite.execute(crossing.workspace, layout).await?.run)
}

async fn read(crossing: &Crossing<'_, '_>, run: SuiteRun) -> Result<Guarded> {
    let run = Arc::new(run);

    let mut broken = compare(crossing, &run, None).await?;
    if broken.wants_second_baseline {
        let second = crossing.run_baseline_again().await?;
        broken = compare(crossing, &run, Some(second)).await?;
    }
    Ok(Guarded {
        tripwire: None,
        broken,
        whole_run: Some(run),
    })
}

async fn compare(
    crossing: &Crossing<'_, '_>,
    run: &Arc<SuiteRun>,
    second: Option<SuiteRun>,
) -> Result<Broken> {
    let rules = crossing.rules.clone();
    let baseline = crossing.baseline.clone();
    let change = crossing.change.clone();
    let run = run.clone();
    blocking::run(move || guard::read(&rules, &baseline, second.as_ref(), &run, &change.before))
        .await
}
