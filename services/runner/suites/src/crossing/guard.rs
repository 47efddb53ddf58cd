//! Reads the guard run, in which the claim's code meets the baseline's tests.

use crate::{
    compare::{lost, pairing::Pairs},
    failures::{self, Failure},
    names,
    project::Project,
    run::{Rules, Status, SuiteRun, Test},
    text::list_names,
};

/// The old promises that the claim's code does not keep.
#[derive(Debug, Default)]
pub struct Broken {
    /// A sentence that names them.
    pub sentence: Option<String>,
    pub failures: Option<String>,
    /// Some did not run at all.
    pub has_missing_tests: bool,
    /// Some are only missing, and may have names that change from run to run.
    pub wants_second_baseline: bool,
}

/// `second` is a second run at the baseline, if one was wanted.
pub fn read(
    rules: &Rules,
    baseline: &SuiteRun,
    second: Option<&SuiteRun>,
    guard: &SuiteRun,
    project: &Project,
) -> Broken {
    let after = guard.entries();
    let mut pairs = Pairs::new(baseline.entries(), after);
    if let Some(second) = second {
        let changing = Pairs::new(baseline.entries(), second.entries()).find_changing_names();
        pairs.pair_changing_names(&changing);
    }
    pairs.pair_moved_rust_tests();

    let must_fix = names::find(&rules.must_fix, after, &[]);
    let is_must_fix = |position| must_fix.iter().any(|found| found.tests.contains(&position));

    let mut failing = Vec::new();
    for (position, test) in after
        .iter()
        .enumerate()
        .filter(|(_, test)| test.is_failing())
    {
        let is_old = pairs.earlier(position).is_some_and(Test::is_failing);
        if !is_old || !rules.tolerate_old_failures || is_must_fix(position) {
            failing.push(test);
        }
    }

    let mut lost = lost::find(&pairs, after).lost;
    lost.retain(|test| test.status.was_run() && !is_documentation(test));

    // What did not build explains what is missing.
    let did_not_build = guard.report.is_none() || failing.iter().any(|test| !test.is_test());
    let mut names: Vec<_> = failing.iter().map(|test| test.name.as_str()).collect();
    names.extend(lost.iter().map(|test| test.name.as_str()));
    for (name, found) in rules.must_fix.iter().zip(&must_fix) {
        if names.is_empty() && !found.tests.iter().any(|&at| after[at].status.was_run()) {
            names.push(name);
        }
    }

    let mut described: Vec<_> = failing.into_iter().map(Failure::from).collect();
    if let Some(message) = guard
        .first_error
        .as_deref()
        .filter(|_| guard.report.is_none())
    {
        let name = "The first error in the output";
        described.push(Failure { name, message });
    }
    Broken {
        sentence: list_names("As the baseline has them, these tests do not pass", names),
        failures: failures::describe(described, project),
        has_missing_tests: !lost.is_empty() || did_not_build,
        wants_second_baseline: second.is_none() && !lost.is_empty() && !did_not_build,
    }
}

/// A documentation test is a part of the code's comments, and so cannot be crossed.
pub(super) fn is_documentation(test: &Test) -> bool {
    test.suite.ends_with(" > documentation")
}

/// Says how the claim's own run checks less than the old tests did, if it does. `guard` is the
/// whole guard run, which may show old tests that the baseline could not run.
pub fn shrinkage(baseline: &SuiteRun, guard: Option<&SuiteRun>, own: &SuiteRun) -> Option<String> {
    let ran = |run: &SuiteRun| run.count(Status::was_run);
    let old = match guard {
        Some(guard) if !baseline.is_whole() && ran(guard) > ran(baseline) => guard,
        _ => baseline,
    };

    let mut skipped = Vec::new();
    let mut gone = Vec::new();
    let pairs = Pairs::new(old.entries(), own.entries());
    for (earlier, later) in pairs.forward() {
        if !earlier.is_test() || !earlier.status.was_run() || earlier.may_be_attempt {
            continue;
        }
        match later {
            Some(later) if later.status.was_run() => {}
            Some(_) => skipped.push(earlier.name.as_str()),
            None => gone.push(earlier.name.as_str()),
        }
    }

    let heading = format!("{} tests run, where {} did. Gone", ran(own), ran(old));
    let fewer = list_names(&heading, gone).filter(|_| ran(own) < ran(old));

    let lost = lost::find(&pairs, own.entries()).lost;
    let emptied = lost.iter().filter(|entry| !entry.is_test());
    let emptied = list_names(
        "These did not load, and now run no test",
        emptied.map(|entry| entry.name.as_str()),
    );
    list_names("Newly skipped", skipped).or(fewer).or(emptied)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{did_not_load, failed, passed, run, skipped};

    fn broken(before: impl Into<Vec<Test>>, guard: impl Into<Vec<Test>>) -> Option<String> {
        let rules = Rules::default();
        read(&rules, &run(before), None, &run(guard), &Project::default()).sentence
    }

    #[test]
    fn an_old_test_that_does_not_pass_for_any_reason_is_named() {
        for now in [
            failed("a"),
            skipped("a"),
            passed("other"),
            did_not_load("a"),
        ] {
            assert!(broken([passed("a")], [now]).unwrap().contains(": a"));
        }
    }

    #[test]
    fn a_test_that_the_work_was_to_fix_must_pass_as_it_was() {
        assert!(broken([failed("a")], [failed("a")]).is_some());
        assert!(broken([did_not_load("m")], [failed("m.a")]).is_some());
        assert_eq!(broken([did_not_load("m")], [passed("m.a")]), None);
    }

    #[test]
    fn a_rust_test_may_move_with_its_module() {
        assert_eq!(
            broken([passed("shop::cart::adds")], [passed("shop::basket::adds")]),
            None
        );
    }

    #[test]
    fn a_renamed_test_is_no_shrinkage_and_a_removed_or_skipped_one_is() {
        let before = run([passed("a"), passed("b")]);
        let shrunk = |own: &[Test]| shrinkage(&before, None, &run(own));

        assert_eq!(shrunk(&[passed("a"), passed("c")]), None);
        assert_eq!(
            shrunk(&[passed("a")]).unwrap(),
            "1 tests run, where 2 did. Gone: b."
        );
        assert!(shrunk(&[passed("a"), skipped("b"), passed("c")]).is_some());
    }
}
