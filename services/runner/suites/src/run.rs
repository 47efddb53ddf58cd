//! What one run of a test suite showed.
//!
//! A baseline's run is cached as the JSON of these types. Raise [`SuiteRun::VERSION`] whenever they
//! change, or a report would be read differently.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// What a task asks of its suite.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The glob of the report files, for messages.
    pub report: String,
    /// The names of the tests that must fail at the baseline, and pass now.
    pub must_fix: Vec<String>,
    /// Other tests that failed at the baseline may still fail.
    pub tolerate_old_failures: bool,
    /// The claim may change its tests, because a guard run holds it to the old ones.
    pub is_guarded: bool,
    /// A test must show that the change does something.
    pub asks_for_proof: bool,
}

/// How a report is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Junit,
    /// What `cargo test` prints.
    Cargo,
    /// What `go test -json` prints.
    Go,
    /// What `jest --json` writes.
    Jest,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SuiteRun {
    /// The exit status of the suite's command.
    pub exit: i32,
    /// `None` when the run wrote no report.
    pub report: Option<Report>,
    /// The tool gave up before its last test, as after a panic or with `--maxfail`.
    pub stopped_early: bool,
    /// The modules and programs that the run looked for and did not find.
    pub lacks: BTreeSet<String>,
    /// The part of the output that shows its first error, if it shows one.
    pub first_error: Option<String>,
}

impl SuiteRun {
    pub const VERSION: u32 = 2;

    /// The run's tests and stand-ins.
    pub fn entries(&self) -> &[Test] {
        match &self.report {
            Some(report) => &report.entries,
            None => &[],
        }
    }

    pub fn outside_errors(&self) -> &[OutsideError] {
        match &self.report {
            Some(report) => &report.outside_errors,
            None => &[],
        }
    }

    /// How many tests have a status that `is_counted` accepts. Stand-ins are not tests.
    pub fn count(&self, is_counted: impl Fn(Status) -> bool) -> usize {
        self.entries()
            .iter()
            .filter(|entry| entry.is_test() && is_counted(entry.status))
            .count()
    }

    pub fn passed(&self) -> usize {
        self.count(|status| status == Status::Passed)
    }

    /// Whether tests of any file may have gone unreported.
    pub fn may_hide_any_test(&self) -> bool {
        self.count(Status::was_run) == 0 || self.stopped_early || self.failed_unexplained()
    }

    /// Whether the run failed for no reason that it reported, as when one module did not build.
    pub fn failed_unexplained(&self) -> bool {
        let has_failure = self.entries().iter().any(Test::is_failing);
        self.exit != 0 && !has_failure && self.outside_errors().is_empty()
    }

    /// Whether the run shows every test that there is.
    pub fn is_whole(&self) -> bool {
        !self.may_hide_any_test() && !self.entries().iter().any(Test::is_failing_stand_in)
    }
}

/// All the report files of one run, taken together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub entries: Vec<Test>,
    pub outside_errors: Vec<OutsideError>,
}

/// An error that fails the run and belongs to no test, such as an unhandled rejection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutsideError {
    /// What sort of error it is. It tells an old error from a new one.
    pub kind: String,
    pub message: String,
}

/// One test, with all the attempts at it. Its identity is its report, its suite and its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Test {
    /// The report file that lists it.
    pub report: String,
    /// Its suites, project and file, as far as the report names them.
    pub suite: String,
    /// Its name in full, as people are shown it.
    pub name: String,
    pub status: Status,
    /// Why it failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Set on an entry that is no test, but stands in for a file, a package or a hook. It holds a
    /// part of the suite or name of the tests that it hides, and is empty if they could be any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_in_for: Option<String>,
    /// This failure has a namesake that passed, and may have been only its first attempt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_attempt: bool,
}

impl Test {
    pub fn is_test(&self) -> bool {
        self.stands_in_for.is_none()
    }

    pub fn is_failing(&self) -> bool {
        self.status == Status::Failed
    }

    pub fn is_failing_stand_in(&self) -> bool {
        !self.is_test() && self.is_failing()
    }
}

/// A test that is reported with several statuses has the last of them in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Passed,
    Skipped,
    /// It failed, and the tool was told that it would, as with `xfail` or `todo`.
    ExpectedFailure,
    Failed,
}

impl Status {
    /// Whether the test's outcome counted towards the run's.
    pub fn was_run(self) -> bool {
        matches!(self, Status::Passed | Status::Failed)
    }

    /// Whether there is something to fix.
    pub fn is_broken(self) -> bool {
        matches!(self, Status::Failed | Status::ExpectedFailure)
    }
}
