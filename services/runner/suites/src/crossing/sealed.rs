//! Counts the sealed tests in a run. Nothing but these counts may be shown to an agent.

use serde::{Deserialize, Serialize};

use super::sources;
use crate::{
    compare::pairing::Pairs,
    names,
    project::Project,
    run::{Status, SuiteRun, Test},
};

/// What a task's sealed files hold, as far as their text shows.
#[derive(Default)]
pub struct Contents {
    /// How many tests they define.
    pub tests: usize,
    /// The tests in those that take the place of old files. They may have old names.
    replacing: Vec<String>,
    /// One takes the place of an old fixture or helper, so that old tests check something new.
    pub replaces_data: bool,
}

impl Contents {
    /// Each file is a path from the project's folder, and its content.
    pub fn new<'a>(baseline: &Project, files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut contents = Contents::default();
        for (path, content) in files {
            let text = String::from_utf8_lossy(content);
            let names = sources::likely_test_names(path, &text);

            contents.tests += names.len();
            if baseline.has(path) {
                contents.replaces_data |= names.is_empty();
                contents
                    .replacing
                    .extend(names.into_iter().map(String::from));
            }
        }
        contents
    }

    fn defines(&self, test: &Test) -> bool {
        let title = test.name.rsplit(" > ").next();
        let mut parts = names::parts(&test.name).chain(title);
        parts.any(|part| self.replacing.iter().any(|name| name == part))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    /// Those that failed or were skipped. A file that did not load counts as one.
    pub not_passed: usize,
    /// The old tests that fail only in this run, as one does that needs the network.
    pub others_failed: usize,
}

impl Counts {
    pub fn total(self) -> usize {
        self.passed + self.not_passed
    }

    /// The failures that the sealed files account for.
    pub fn failures(self, contents: &Contents) -> usize {
        if contents.replaces_data {
            self.not_passed + self.others_failed
        } else {
            self.not_passed
        }
    }
}

/// `plain` is a run of the same code without the sealed files, and `sealed` one with them.
pub fn count(contents: &Contents, plain: &SuiteRun, sealed: &SuiteRun) -> Counts {
    let mut pairs = Pairs::new(plain.entries(), sealed.entries());
    pairs.find_changing_names();

    let mut counts = Counts::default();
    for (position, test) in sealed.entries().iter().enumerate() {
        if let Some(earlier) = pairs.earlier(position)
            && !contents.defines(test)
        {
            counts.others_failed += usize::from(test.is_failing() && !earlier.is_failing());
        } else if test.status != Status::Passed {
            counts.not_passed += 1;
        } else if test.is_test() {
            counts.passed += 1;
        }
    }

    if sealed.report.is_none() || sealed.failed_unexplained() {
        counts.not_passed = counts.not_passed.max(1);
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{failed, passed, run, skipped, tracking};

    #[test]
    fn only_the_tests_that_the_sealed_files_brought_are_counted() {
        let plain = run([passed("a"), passed("online"), failed("old")]);
        let sealed = run([
            passed("a"),
            failed("online"),
            failed("old"),
            passed("s1"),
            failed("s2"),
            skipped("s3"),
        ]);

        let expected = Counts {
            passed: 1,
            not_passed: 2,
            others_failed: 1,
        };
        assert_eq!(count(&Contents::default(), &plain, &sealed), expected);
    }

    #[test]
    fn a_sealed_test_may_take_the_place_of_an_old_one() {
        let files = [("tests/test_a.py", &b"def test_total(): pass"[..])];
        let contents = Contents::new(&tracking(&["tests/test_a.py"]), files.into_iter());
        let passing = run([passed("test_a.test_total[1]")]);
        let failing = run([failed("test_a.test_total[1]")]);

        assert_eq!(count(&contents, &passing, &passing).passed, 1);
        assert_eq!(count(&contents, &failing, &failing).not_passed, 1);
    }

    #[test]
    fn an_old_test_that_fails_on_a_sealed_fixture_is_a_sealed_failure() {
        let files = [("tests/order.json", &b"{}"[..])];
        let contents = Contents::new(&tracking(&["tests/order.json"]), files.into_iter());

        let counts = count(&contents, &run([passed("a")]), &run([failed("a")]));

        assert_eq!(counts.failures(&contents), 1);
    }

    #[test]
    fn a_run_with_no_report_has_not_passed() {
        let counts = count(
            &Contents::default(),
            &run([passed("a")]),
            &SuiteRun::default(),
        );

        assert_eq!(counts.not_passed, 1);
    }
}
