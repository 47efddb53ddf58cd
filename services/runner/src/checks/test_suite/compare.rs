//! Decides whether a suite's run holds, given its run at the baseline. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use muster_proto::verification::v1::TestsCheck;

use super::{
    model::{Report, Status, SuiteRun, TestCase},
    names::refers_to,
};
use crate::checks::result::{CheckResult, list_names};

/// The run at the baseline, or why it could not be made.
pub type Baseline<'a> = Result<&'a SuiteRun, &'a str>;

pub fn compare(check: &TestsCheck, baseline: Baseline<'_>, claimed: &SuiteRun) -> CheckResult {
    let comparison = Comparison {
        check,
        baseline,
        before: baseline.map(SuiteRun::cases).unwrap_or_default(),
        after: claimed.cases(),
        exit: claimed.exit,
    };

    match &claimed.report {
        Some(report) => comparison.with_report(report),
        None => comparison.without_report(),
    }
}

struct Comparison<'a> {
    check: &'a TestsCheck,
    baseline: Baseline<'a>,
    /// The cases at the baseline.
    before: &'a [TestCase],
    /// The cases at the claimed commit.
    after: &'a [TestCase],
    /// The exit status at the claimed commit.
    exit: i32,
}

/// The ids of the tests that fail at the claimed commit.
#[derive(Default)]
struct Failures<'a> {
    /// Those that `tolerate_baseline_failures` excuses.
    tolerated: Vec<&'a str>,
    counted: Vec<&'a str>,
}

/// How many cases have one id, and how many of them were not skipped.
#[derive(Clone, Copy, Default)]
struct Tally {
    present: usize,
    run: usize,
}

impl<'a> Comparison<'a> {
    /// A missing report counts against the claim only if the baseline shows that one can be made.
    fn without_report(&self) -> CheckResult {
        let missing = format!(
            "The run exited with {} and wrote no report at {}",
            self.exit, self.check.report
        );
        if !self.baseline.is_ok_and(|run| run.report.is_some()) {
            return CheckResult::inconclusive(format!(
                "{missing}, and there is none from the baseline to show that it could."
            ));
        }

        let mut problems = vec![format!("{missing}.")];
        problems.extend(self.lost_tests());
        CheckResult::violated(problems.join(" "))
    }

    fn with_report(&self, report: &Report) -> CheckResult {
        let failures = self.failures();
        let passed = report.count(Status::Passed);
        let skipped = report.count(Status::Skipped);
        let tolerated = failures.tolerated.len();

        let mut problems = Vec::new();
        problems.extend(list_names("Failing", failures.counted));
        problems.extend(self.unfixed_tests());
        problems.extend(self.lost_tests());
        if report.suite_errors > 0 {
            problems.push("The suite has an error outside any test.".into());
        }

        let result = if !problems.is_empty() {
            CheckResult::violated(problems.join(" "))
        } else if passed + tolerated == 0 {
            return CheckResult::nothing_to_run("The report holds no test that ran.");
        } else if self.exit != 0 && tolerated == 0 {
            let exit = self.exit;
            CheckResult::violated(format!("No test failed, but the run exited with {exit}."))
        } else if let Some(doubt) = self.doubt() {
            CheckResult::inconclusive(doubt)
        } else {
            CheckResult::holds(format!(
                "{passed} passed, {skipped} skipped, {tolerated} failing as before."
            ))
        };
        result.with_observed(passed as f64)
    }

    fn failures(&self) -> Failures<'a> {
        let failed_before: BTreeSet<_> = failing_ids(self.before).collect();

        let mut failures = Failures::default();
        for id in failing_ids(self.after) {
            // Without a baseline, any failure may be an old one.
            let may_be_old = failed_before.contains(id) || self.baseline.is_err();
            if self.check.tolerate_baseline_failures && may_be_old {
                failures.tolerated.push(id);
            } else {
                failures.counted.push(id);
            }
        }
        failures
    }

    /// Names the `must_fix` tests that are missing or did not pass.
    ///
    /// A name that matches nothing in either run is a slip in the task, which is not the agent's
    /// fault, and is left to [`Comparison::doubt`].
    fn unfixed_tests(&self) -> Option<String> {
        let unfixed = self
            .must_fix()
            .filter(|name| self.is_in_either_run(name) && !self.passes(name));
        list_names("Must be fixed, and did not run and pass", unfixed)
    }

    /// Names the baseline's tests that are missing or newly skipped. Ids can repeat, so the cases
    /// with each id are counted.
    fn lost_tests(&self) -> Option<String> {
        let mut before = tally(self.before);
        let after = tally(self.after);

        for case in self.before {
            if case.is_load_error && self.gives_way(case) {
                before.remove(case.id.as_str());
            }
        }

        let mut lost = Vec::new();
        for (id, before) in before {
            let after = after.get(id).copied().unwrap_or_default();
            if after.present < before.present || after.run < before.run {
                lost.push(id);
            }
        }
        list_names("Removed or newly skipped", lost)
    }

    /// Whether the baseline's entry for a file that did not load may be gone. It gives way to the
    /// tests in that file. An id with a space in it is a tool's message and not the start of those
    /// tests' ids, so such an entry always gives way.
    fn gives_way(&self, load_error: &TestCase) -> bool {
        load_error.id.contains(' ') || self.after.iter().any(|case| ran_within(case, load_error))
    }

    /// Why a run with nothing wrong in it still does not show that the work was done.
    fn doubt(&self) -> Option<String> {
        if let Err(why) = self.baseline {
            return Some(format!(
                "The tests could not be run at the baseline, \
                 so a removed test would not show: {why}"
            ));
        }

        let (mut never_failed, unknown): (Vec<_>, Vec<_>) = self
            .must_fix()
            .partition(|name| self.is_in_either_run(name));
        never_failed.retain(|name| !self.failed_at_baseline(name));
        never_failed.extend(unknown);
        list_names(
            "Named in must_fix, but not failing at the baseline, so passing shows nothing",
            never_failed,
        )
    }

    fn must_fix(&self) -> impl Iterator<Item = &'a str> {
        self.check.must_fix.iter().map(String::as_str)
    }

    fn is_in_either_run(&self, name: &str) -> bool {
        let mut cases = self.before.iter().chain(self.after);
        cases.any(|case| refers_to(name, &case.id))
    }

    /// Whether the claimed commit has tests with this name, and all of them pass.
    fn passes(&self, name: &str) -> bool {
        let cases: Vec<_> = named(self.after, name).collect();
        !cases.is_empty() && cases.iter().all(|case| case.status == Status::Passed)
    }

    /// Whether a test with this name failed at the baseline, or was in a file that did not load.
    fn failed_at_baseline(&self, name: &str) -> bool {
        let stood_for_it = |entry: &TestCase| {
            entry.is_load_error && named(self.after, name).any(|case| ran_within(case, entry))
        };

        self.before
            .iter()
            .filter(|case| case.is_failing())
            .any(|case| refers_to(name, &case.id) || stood_for_it(case))
    }
}

fn named<'a>(cases: &'a [TestCase], name: &str) -> impl Iterator<Item = &'a TestCase> {
    cases.iter().filter(|case| refers_to(name, &case.id))
}

fn failing_ids(cases: &[TestCase]) -> impl Iterator<Item = &str> {
    cases
        .iter()
        .filter(|case| case.is_failing())
        .map(|case| case.id.as_str())
}

fn tally(cases: &[TestCase]) -> BTreeMap<&str, Tally> {
    let mut tallies = BTreeMap::<&str, Tally>::new();
    for case in cases {
        let tally = tallies.entry(&case.id).or_default();
        tally.present += 1;
        if case.was_run() {
            tally.run += 1;
        }
    }
    tallies
}

/// Whether `case` was run, and is in the file or package that `load_error` stands for.
fn ran_within(case: &TestCase, load_error: &TestCase) -> bool {
    let rest = case.id.strip_prefix(&load_error.id);
    case.was_run() && rest.is_some_and(|rest| rest.starts_with('.'))
}

#[cfg(test)]
mod tests;
