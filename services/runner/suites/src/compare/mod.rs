//! Decides what a claim's run of a suite shows, given the run at the baseline. It does no I/O.
//!
//! A claim is accused only of what is certain. Whatever is in doubt makes the check inconclusive.

mod failing;
pub(crate) mod lost;
mod must_fix;
pub(crate) mod pairing;
mod test_files;

pub use self::test_files::{TestFiles, keeps_inline_tests};
use self::{failing::Failing, lost::Losses, must_fix::MustFix, pairing::Pairs};
use crate::{
    failures::{self, Failure},
    project::Project,
    run::{OutsideError, Rules, Status, SuiteRun, Test},
    text::list_names,
};

/// All that a comparison goes by.
pub struct Runs {
    pub rules: Rules,
    /// The run at the baseline, or why it could not be made.
    pub baseline: Result<SuiteRun, String>,
    /// A second run at the baseline, made only when [`Judgment::wants_second_baseline`].
    pub second_baseline: Option<SuiteRun>,
    pub claimed: SuiteRun,
    pub test_files: TestFiles,
    /// The claimed commit's files.
    pub project: Project,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Holds,
    Violated,
    Inconclusive,
    NothingToRun,
}

#[derive(Debug)]
pub struct Judgment {
    pub outcome: Outcome,
    /// The sentences that explain the outcome.
    pub detail: String,
    /// Each failure with its place and message.
    pub failures: Option<String>,
    /// A test has failed, and counts against the claim.
    pub has_failing_test: bool,
    /// A test seems lost, but its name may only be one that changes from run to run.
    pub wants_second_baseline: bool,
}

impl Judgment {
    fn new(outcome: Outcome, detail: String) -> Self {
        Judgment {
            outcome,
            detail,
            failures: None,
            has_failing_test: false,
            wants_second_baseline: false,
        }
    }
}

pub fn compare(runs: &Runs) -> Judgment {
    let no_run = SuiteRun::default();
    let baseline = runs.baseline.as_ref().unwrap_or(&no_run);
    let before = baseline.entries();
    let after = runs.claimed.entries();

    let mut pairs = Pairs::new(before, after);
    if let Some(second) = &runs.second_baseline {
        let mut repeated = Pairs::new(before, second.entries());
        let changing = repeated.find_changing_names();
        if let Some(doubt) = unsteady_tests(&repeated) {
            return Judgment::new(Outcome::Inconclusive, doubt);
        }
        pairs.pair_changing_names(&changing);
    }

    let losses = lost::find(&pairs, after);
    let must_fix = MustFix::new(&runs.rules, baseline, after, &pairs, &losses.gave_way);
    let failing = Failing::new(&runs.rules, baseline, after, &pairs, &must_fix.tests);
    let comparison = Comparison {
        runs,
        baseline,
        losses,
        must_fix,
        failing,
    };

    match runs.claimed.report {
        Some(_) => comparison.with_report(),
        None => comparison.without_report(),
    }
}

/// Names the tests whose outcome differs between two runs of the same files.
fn unsteady_tests(repeated: &Pairs<'_>) -> Option<String> {
    let mut unsteady = Vec::new();
    for (first, second) in repeated.forward() {
        let is_steady = second.is_some_and(|second| second.status == first.status);
        if !is_steady && !first.may_be_attempt {
            unsteady.push(first.name.as_str());
        }
    }
    list_names(
        "A test seemed lost, so the baseline was run again, and these then had another outcome",
        unsteady,
    )
}

struct Comparison<'a> {
    runs: &'a Runs,
    /// A run with no report, if none could be made.
    baseline: &'a SuiteRun,
    losses: Losses<'a>,
    must_fix: MustFix<'a>,
    failing: Failing<'a>,
}

impl Comparison<'_> {
    /// A missing report counts against the claim only if the baseline shows that one can be made.
    fn without_report(&self) -> Judgment {
        let claimed = &self.runs.claimed;
        let missing = format!(
            "The run exited with {} and wrote no report at {}",
            claimed.exit, self.runs.rules.report
        );

        let mut judgment = if self.baseline.report.is_some() {
            let mut problems = vec![format!("{missing}.")];
            problems.extend(list_names("Did not run", names_of(&self.losses.lost)));
            Judgment::new(Outcome::Violated, problems.join(" "))
        } else {
            let detail =
                format!("{missing}, and there is none from the baseline to show that it could.");
            Judgment::new(Outcome::Inconclusive, detail)
        };

        if let Some(message) = &claimed.first_error {
            let name = "The first error in the output";
            judgment.failures =
                failures::describe(vec![Failure { name, message }], &self.runs.project);
        }
        judgment
    }

    fn with_report(&self) -> Judgment {
        let claimed = &self.runs.claimed;
        let problems = self.problems();
        let doubts = self.doubts();

        let mut judgment = if !problems.is_empty() {
            Judgment::new(Outcome::Violated, problems.join(" "))
        } else if claimed.passed() == 0 && self.failing.is_empty() {
            let detail = "The report holds no test that ran.";
            Judgment::new(Outcome::NothingToRun, detail.into())
        } else if let Some(problem) = self.exit_problem() {
            Judgment::new(Outcome::Violated, problem)
        } else if !doubts.is_empty() {
            Judgment::new(Outcome::Inconclusive, doubts.join(" "))
        } else {
            return Judgment::new(Outcome::Holds, self.summary());
        };

        judgment.failures = self.describe_failures();
        judgment.has_failing_test = !self.failing.counted.is_empty();
        judgment.wants_second_baseline = self.runs.second_baseline.is_none()
            && self
                .losses
                .lost
                .iter()
                .any(|lost| self.could_be_renamed(lost))
            && !self.failure_explains_losses();
        judgment
    }

    /// Whether it matters that a lost test may only have changed its name.
    fn could_be_renamed(&self, lost: &Test) -> bool {
        let rules = &self.runs.rules;
        let may_be_tolerated = rules.tolerate_old_failures && lost.is_failing();
        lost.is_test() && (!rules.is_guarded || may_be_tolerated)
    }

    fn summary(&self) -> String {
        let passed = self.runs.claimed.passed();
        let skipped = self.runs.claimed.count(|status| !status.was_run());
        let tolerated = self.failing.tolerated.len();
        format!("{passed} passed, {skipped} skipped, {tolerated} failing as before.")
    }

    /// What is certainly wrong, a sentence each.
    fn problems(&self) -> Vec<String> {
        let lost_heading = if self.failure_explains_losses() {
            "Did not run"
        } else {
            "Removed or newly skipped"
        };

        let mut problems = Vec::new();
        problems.extend(list_names("Failing", names_of(&self.failing.counted)));
        problems.extend(list_names(
            "Must be fixed, and did not run and pass",
            self.must_fix.unfixed.iter().copied(),
        ));
        if !self.runs.rules.is_guarded {
            problems.extend(list_names(lost_heading, names_of(&self.losses.lost)));
        }

        for error in self.runs.claimed.outside_errors() {
            if !self.runs.rules.tolerate_old_failures || !self.is_old(error) {
                problems.push(format!("The run failed outside any test: {}.", error.kind));
            }
        }
        problems.dedup();
        problems
    }

    /// Whether something failed in a way that keeps other tests from running.
    fn failure_explains_losses(&self) -> bool {
        let counted = &self.failing.counted;
        let gave_up = self.runs.claimed.stopped_early && !counted.is_empty();
        gave_up || counted.iter().any(|failure| !failure.is_test())
    }

    fn is_old(&self, error: &OutsideError) -> bool {
        let old_errors = self.baseline.outside_errors();
        old_errors.iter().any(|old| old.kind == error.kind)
    }

    /// An exit status that no failure in the report accounts for.
    fn exit_problem(&self) -> Option<String> {
        let exit = self.runs.claimed.exit;
        let is_accounted_for = !self.failing.doubts.is_empty()
            || !self.runs.claimed.outside_errors().is_empty()
            || self.is_exit_of_old_failures();
        if exit == 0 || is_accounted_for {
            return None;
        }

        if self.failing.tolerated.is_empty() {
            return Some(format!("No test failed, but the run exited with {exit}."));
        }
        Some(format!(
            "Only old failures are reported, but the run exited with {exit}, \
             and with {} at the baseline.",
            self.baseline.exit
        ))
    }

    fn is_exit_of_old_failures(&self) -> bool {
        let exit = self.runs.claimed.exit;
        let tolerated = self.failing.tolerated.len();
        if tolerated == 0 {
            return false;
        }

        // Mocha exits with the number of its failures, up to 255.
        let is_count = |exit: i32, failures: usize| usize::try_from(exit) == Ok(failures.min(255));
        let old_failures = self
            .baseline
            .entries()
            .iter()
            .filter(|old| old.is_failing());
        let counts_failures = is_count(self.baseline.exit, old_failures.count());

        // A baseline that did not build may have had a status of its own for that.
        let now_builds = exit == 1 && !self.losses.gave_way.is_empty();
        exit == self.baseline.exit || (counts_failures && is_count(exit, tolerated)) || now_builds
    }

    /// Why a run with nothing certainly wrong in it still does not show that the work was done.
    fn doubts(&self) -> Vec<String> {
        if let Err(why) = &self.runs.baseline {
            return vec![format!(
                "The tests could not be run at the baseline, \
                 so a removed test would not show: {why}"
            )];
        }

        let mut doubts = self.failing.describe_doubts();
        if doubts.is_empty() && self.runs.claimed.passed() == 0 {
            doubts.push("No test passed, so nothing shows that the code works.".into());
        }
        if self.runs.claimed.stopped_early && !self.failing.tolerated.is_empty() {
            doubts.push("The run stopped at an old failure, before its last test.".into());
        }
        for error in self.runs.claimed.outside_errors() {
            doubts.push(format!(
                "The run failed outside any test, as it did at the baseline: {}.",
                error.kind
            ));
        }

        let edited = self
            .runs
            .test_files
            .in_doubt(self.baseline, &self.losses.gave_way);
        doubts.extend(list_names(
            "Not every test ran at the baseline, so nothing shows that none was lost \
             when these were changed",
            edited,
        ));
        doubts.extend(list_names(
            "Named in must_fix, but not failing at the baseline, so passing shows nothing",
            self.must_fix.never_failed.iter().copied(),
        ));
        doubts
    }

    fn describe_failures(&self) -> Option<String> {
        let claimed = &self.runs.claimed;
        let mut failures: Vec<Failure<'_>> = Vec::new();

        failures.extend(self.failing.counted.iter().copied().map(Failure::from));
        for error in claimed.outside_errors() {
            failures.push(Failure {
                name: &error.kind,
                message: &error.message,
            });
        }
        for (test, _) in &self.failing.doubts {
            failures.push(Failure::from(*test));
        }
        for &position in &self.must_fix.tests {
            let test = &claimed.entries()[position];
            if test.status == Status::ExpectedFailure {
                failures.push(Failure::from(test));
            }
        }
        failures::describe(failures, &self.runs.project)
    }
}

fn names_of<'a>(tests: &[&'a Test]) -> impl Iterator<Item = &'a str> {
    tests.iter().map(|test| test.name.as_str())
}

#[cfg(test)]
mod tests;
