//! Tries the work of a check that names its `test_files`, and decides by the first row that fits.
//!
//! `docs/trying-the-work.md` has the table.

mod context;
mod guard;
mod other_suites;
mod proof;
pub mod sealed;

use std::sync::Arc;

use futures_util::future::join;
use muster_proto::verification::v1::{Evidence, EvidenceType, Outcome, TestsCheck};
use muster_suites::{
    Rules, SuiteRun,
    compare::{self, Runs, TestFiles},
    crossing::{self, Sighting, settings, tampering},
    text::list_names,
};

use self::{context::Crossing, guard::Guarded, proof::Proved};
use super::{
    execute::{Execution, Suite},
    judgment::{failures_evidence, judge, result_of},
};
use crate::{
    blocking,
    checks::{CheckContext, CheckResult},
    error::Result,
    evidence,
    workspace::Layout,
};

const NO_CHANGE: &str = "No file differs from the baseline.";
const FORGED: &str = "A test that was planted to fail is reported as passing, \
                      so the report was tampered with.";
const TRIPWIRE_ABSENT: &str = "A test that was planted to fail is not in the report, \
                               although at the baseline it is.";

pub async fn run(
    context: &CheckContext<'_>,
    suite: &Suite<'_>,
    check: &TestsCheck,
    rules: Rules,
    baseline: Result<SuiteRun, String>,
) -> Result<CheckResult> {
    if context.changed_paths.is_empty() {
        let listing = evidence::text("files", EvidenceType::Git, "git diff", NO_CHANGE.into());
        return Ok(CheckResult::new(Outcome::Unmet, NO_CHANGE).with_evidence(listing));
    }

    let baseline_run = baseline.clone().unwrap_or_default();
    let crossing = Crossing::new(context, suite, check, rules, baseline_run).await?;
    crossing.decide(context, check, baseline).await
}

impl Crossing<'_, '_> {
    async fn decide(
        &self,
        context: &CheckContext<'_>,
        check: &TestsCheck,
        baseline: Result<SuiteRun, String>,
    ) -> Result<CheckResult> {
        let own = self
            .suite
            .execute(self.workspace, Layout::plain(self.commit));
        let (own, early_guard) = if self.workspace.has_room() && !check.network {
            let (own, guarded) = join(own, guard::run(self)).await;
            (own?, Some(guarded))
        } else {
            (own.await?, None)
        };

        let (own, mut result) = self.judge_own_run(own, baseline).await?;
        if result.outcome != Some(Outcome::Holds) {
            return Ok(result);
        }

        let guarded = match early_guard {
            Some(guarded) => guarded?,
            None => guard::run(self).await?,
        };
        if guarded.tripwire == Some(Sighting::Passed) {
            return Ok(result.now(Outcome::Violated, FORGED));
        }

        let sealed_files = sealed::files_for(context, check);
        let mut shown = Vec::new();
        let mut sealed_proof = false;
        if let Some(sealed) = sealed::run(self, sealed_files, &guarded, &own).await? {
            result.evidence.push(sealed.evidence);
            if sealed.outcome != Outcome::Holds {
                return Ok(result.now(sealed.outcome, sealed.sentence));
            }
            shown.push(sealed.sentence);
            sealed_proof = sealed.is_proof;
        }

        if let Some(sentence) = &guarded.broken.sentence {
            result.lead_with(self.test_diff().await?);
            result.lead_with(failures_evidence(
                guarded.broken.failures.clone(),
                &check.report,
            ));
            return Ok(result.now(Outcome::NeedsPerson, sentence));
        }

        let needs_proof = check.proof && !sealed_proof;
        let mut proved = proof::find(self, &own, needs_proof, context.unproved).await?;
        if matches!(proved, Proved::No(..))
            && let Some(sentence) = other_suites::find_proof(context, check).await?
        {
            proved = Proved::By(sentence);
        }
        result.proved = sealed_proof || matches!(proved, Proved::By(_));
        match proved {
            Proved::By(sentence) => shown.push(sentence),
            Proved::NotAsked if sealed_proof => {}
            Proved::NotAsked => shown.push("Nothing broke, and nothing was proved.".into()),
            Proved::No(outcome, sentence) => return Ok(result.now(outcome, sentence)),
        }

        let doubts = self.doubts(&guarded, &own).await?;
        if !doubts.is_empty() {
            result.lead_with(self.test_diff().await?);
            return Ok(result.now(Outcome::NeedsPerson, doubts.join(" ")));
        }

        shown.extend(list_names(
            "Old tests were edited in",
            self.change.edited_old_tests(),
        ));
        if guarded.tripwire.is_none() {
            shown.push("There was no tripwire.".into());
        }
        Ok(result.showing(&shown.join(" ")))
    }

    async fn judge_own_run(
        &self,
        own: Execution,
        baseline: Result<SuiteRun, String>,
    ) -> Result<(Arc<SuiteRun>, CheckResult)> {
        let dir = self.workspace.policy().dir();
        let runs = Runs {
            rules: self.rules.clone(),
            baseline,
            second_baseline: None,
            claimed: own.run,
            test_files: TestFiles::default(),
            project: self.workspace.project(self.commit, dir).await?,
        };
        let (mut runs, mut judgment) = judge(runs).await?;
        if judgment.wants_second_baseline {
            runs.second_baseline = Some(self.run_baseline_again().await?);
            (runs, judgment) = judge(runs).await?;
        }

        // Only a failing test can contradict what the agent asserted.
        let is_unmet = judgment.outcome == compare::Outcome::Violated && !judgment.has_failing_test;
        let mut result = result_of(judgment, &runs.claimed, &self.rules.report);
        if is_unmet {
            result.outcome = Some(Outcome::Unmet);
        }
        result.evidence.extend(own.evidence);
        Ok((Arc::new(runs.claimed), result))
    }

    /// What a person should look at although every run went well, a sentence each.
    async fn doubts(&self, guarded: &Guarded, own: &Arc<SuiteRun>) -> Result<Vec<String>> {
        let obligations = self.workspace.policy().obligations.iter();
        let checks = obligations.filter_map(|obligation| obligation.command.as_ref());
        let commands: Vec<_> = checks.map(|check| check.run.clone()).collect();

        let mut doubts = Vec::new();
        if guarded.tripwire == Some(Sighting::Absent) {
            doubts.push(TRIPWIRE_ABSENT.into());
        }

        let change = self.change.clone();
        let baseline = self.baseline.clone();
        let whole_guard = guarded.whole_run.clone();
        let own = own.clone();
        blocking::run(move || {
            doubts.extend(crossing::guard::shrinkage(
                &baseline,
                whole_guard.as_deref(),
                &own,
            ));
            let mut lines = settings::find(&change, &commands);
            lines.extend(tampering::find(&change));
            doubts.extend(lines.into_iter().map(|line| line + "."));
            doubts
        })
        .await
    }

    /// The diff of the files whose tests changed, if any did.
    async fn test_diff(&self) -> Result<Option<Evidence>> {
        let paths: Vec<_> = self.change.changed_tests().into_iter().collect();
        let Some(repository) = self.workspace.repository().filter(|_| !paths.is_empty()) else {
            return Ok(None);
        };

        let diff = repository.diff_of(self.commit, &paths).await?;
        let origin = "git diff, of the test files";
        Ok(Some(evidence::text(
            "test-diff",
            EvidenceType::Git,
            origin,
            diff,
        )))
    }
}
