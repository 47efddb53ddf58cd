//! Looks for a test that does not pass on the baseline's code, and passes on the claim's.

use super::guard::is_documentation;
use crate::{
    compare::pairing::Pairs,
    run::{Status, SuiteRun, Test},
    text::list_names,
};

#[derive(Debug, PartialEq)]
pub enum Proof {
    /// These tests ran without the change, and did not pass.
    Failed(String),
    /// These tests could not be built or found without the change.
    Absent(String),
    /// The only new tests could not be tried here.
    Untried(String),
    None,
}

/// `old_code` is a run of the claim's tests on the baseline's code. Where the claim changed no
/// test, that is the baseline's own run.
pub fn find(baseline: &SuiteRun, old_code: &SuiteRun, own: &SuiteRun) -> Proof {
    let mut on_old_code = Pairs::new(old_code.entries(), own.entries());
    on_old_code.find_changing_names();
    let at_baseline = Pairs::new(baseline.entries(), own.entries());

    let mut failed = Vec::new();
    let mut absent_and_new = Vec::new();
    let mut absent = Vec::new();
    let mut untried = Vec::new();
    for (position, test) in own.entries().iter().enumerate() {
        let is_new = at_baseline.earlier(position).is_none();
        let earlier = on_old_code.earlier(position).filter(|test| test.is_test());
        let name = test.name.as_str();

        if !test.is_test() || test.status.is_broken() {
            continue;
        } else if test.status == Status::Skipped || (is_documentation(test) && earlier.is_none()) {
            if is_new {
                untried.push(name);
            }
        } else if let Some(earlier) = earlier {
            if earlier.status != Status::Passed {
                failed.push(name);
            }
        } else if is_new {
            absent_and_new.push(name);
        } else if old_code.report.is_none() || old_code.entries().iter().any(Test::is_failing) {
            absent.push(name);
        }
    }

    let not_built = "These pass, and do not build or exist without the change";
    let proofs = [
        list_names("These fail without the change, and pass with it", failed).map(Proof::Failed),
        list_names(not_built, absent_and_new).map(Proof::Absent),
        list_names(
            "The only new tests were skipped, or cannot be tried without the change",
            untried,
        )
        .map(Proof::Untried),
        // With no new test, it is an edited one that needs the change.
        list_names(not_built, absent).map(Proof::Absent),
    ];
    proofs.into_iter().flatten().next().unwrap_or(Proof::None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{did_not_load, failed, passed, run, skipped};

    fn proof(old_code: &[Test], own: &[Test]) -> Proof {
        find(&run([passed("m.old")]), &run(old_code), &run(own))
    }

    #[test]
    fn a_test_that_fails_without_the_change_proves_it() {
        let found = proof(&[failed("m.new")], &[passed("m.new")]);

        assert!(matches!(found, Proof::Failed(text) if text.ends_with(": m.new.")));
    }

    #[test]
    fn of_the_tests_that_did_not_build_the_new_ones_are_named() {
        let found = proof(&[did_not_load("m")], &[passed("m.old"), passed("m.new")]);

        assert!(matches!(found, Proof::Absent(text) if text.ends_with(": m.new.")));
    }

    #[test]
    fn a_test_that_passes_either_way_proves_nothing_even_if_its_name_changes() {
        assert_eq!(proof(&[passed("m.new")], &[passed("m.new")]), Proof::None);
        assert_eq!(
            proof(&[passed("m.a[1f]")], &[passed("m.a[2e]")]),
            Proof::None
        );
    }

    #[test]
    fn a_new_test_that_is_skipped_was_not_tried() {
        let found = proof(&[skipped("m.new")], &[skipped("m.new")]);
        let not_built = proof(&[did_not_load("m")], &[passed("m.old"), skipped("m.new")]);

        assert!(matches!(found, Proof::Untried(_)));
        assert!(matches!(not_built, Proof::Untried(_)));
    }
}
