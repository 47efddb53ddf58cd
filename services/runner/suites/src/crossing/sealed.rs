//! Counts the sealed tests in a run. Nothing but these counts may be shown to an agent.

use serde::{Deserialize, Serialize};

use crate::{
    compare::pairing::Pairs,
    run::{Status, SuiteRun},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    /// Those that failed or were skipped. A file that did not load counts as one.
    pub not_passed: usize,
}

/// `plain` is a run of the same code without the sealed files, and `sealed` one with them.
pub fn count(plain: &SuiteRun, sealed: &SuiteRun) -> Counts {
    let mut pairs = Pairs::new(plain.entries(), sealed.entries());
    pairs.find_changing_names();

    let mut counts = Counts::default();
    for (position, test) in sealed.entries().iter().enumerate() {
        // A sealed file may take the place of an old one, and so have tests with old names.
        let is_sealed = match pairs.earlier(position) {
            Some(earlier) => test.is_failing() && !earlier.is_failing(),
            None => true,
        };
        if is_sealed && test.status != Status::Passed {
            counts.not_passed += 1;
        } else if is_sealed && test.is_test() {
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
    use crate::testing::{failed, passed, run, skipped};

    #[test]
    fn only_the_tests_that_the_sealed_files_brought_are_counted() {
        let plain = run([passed("a"), failed("old")]);
        let sealed = run([
            passed("a"),
            failed("old"),
            passed("s1"),
            failed("s2"),
            skipped("s3"),
        ]);

        let expected = Counts {
            passed: 1,
            not_passed: 2,
        };
        assert_eq!(count(&plain, &sealed), expected);
    }

    #[test]
    fn a_run_with_no_report_has_not_passed() {
        assert_eq!(
            count(&run([passed("a")]), &SuiteRun::default()).not_passed,
            1
        );
    }
}
