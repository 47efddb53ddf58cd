//! Tests of the comparison, on made-up runs and on real tools' reports.

use std::{env, fs, path::PathBuf};

use super::*;
use crate::{
    reader::RunReader,
    run::Format,
    testing::{did_not_load, failed, failed_with, passed, run, skipped, tracking},
};

fn runs(before: impl Into<Vec<Test>>, after: impl Into<Vec<Test>>) -> Runs {
    Runs {
        rules: Rules {
            report: "out.xml".into(),
            ..Rules::default()
        },
        baseline: Ok(run(before)),
        second_baseline: None,
        claimed: run(after),
        test_files: TestFiles::default(),
        project: Project::default(),
    }
}

impl Runs {
    fn must_fix(mut self, name: &str) -> Self {
        self.rules.must_fix.push(name.into());
        self
    }

    fn tolerating(mut self) -> Self {
        self.rules.tolerate_old_failures = true;
        self
    }

    fn with_second_baseline(mut self, entries: impl Into<Vec<Test>>) -> Self {
        assert!(compare(&self).wants_second_baseline);
        self.second_baseline = Some(run(entries));
        self
    }

    fn with_exits(mut self, before: i32, after: i32) -> Self {
        self.baseline.as_mut().unwrap().exit = before;
        self.claimed.exit = after;
        self
    }

    fn changing(mut self, path: &str) -> Self {
        let baseline = tracking(&["shop.py", "tests/test_tax.py", "tests/test_total.py"]);
        self.test_files = TestFiles::new(&baseline, &[path.into()]);
        self
    }

    #[track_caller]
    fn assert(&self, outcome: Outcome, detail: &str) {
        let judgment = compare(self);
        assert!(judgment.detail.contains(detail), "{judgment:?}");
        assert_eq!(judgment.outcome, outcome, "{judgment:?}");
    }
}

fn in_report(report: &str, test: Test) -> Test {
    Test {
        report: report.into(),
        ..test
    }
}

fn unhandled() -> OutsideError {
    OutsideError {
        kind: "an unhandled error".into(),
        message: "lost write".into(),
    }
}

#[test]
fn a_fixed_test_holds() {
    runs([failed("m.a")], [passed("m.a"), passed("m.b")])
        .must_fix("m.py::a")
        .assert(Outcome::Holds, "2 passed, 0 skipped, 0 failing as before.");
}

#[test]
fn a_name_covers_all_of_a_tests_parameters_but_those_that_were_always_skipped() {
    let before = || [failed("m.a[1]"), skipped("m.a[2]")];
    let all = [passed("m.a[1]"), skipped("m.a[2]")];
    let some = [passed("m.a[1]"), skipped("m.a[2]"), skipped("m.a[3]")];

    runs(before(), all).must_fix("a").assert(Outcome::Holds, "");
    runs(before(), some)
        .must_fix("a")
        .assert(Outcome::Violated, "did not run and pass: a.");
}

#[test]
fn a_must_fix_test_that_never_failed_shows_nothing() {
    for name in ["old", "new", "typo"] {
        runs([passed("m.old")], [passed("m.old"), passed("m.new")])
            .must_fix(name)
            .assert(Outcome::Inconclusive, "not failing at the baseline");
    }
}

#[test]
fn an_expected_failure_can_be_the_one_to_fix_and_is_otherwise_no_failure() {
    let expected = || Test {
        status: Status::ExpectedFailure,
        ..failed("m.a")
    };
    let unchanged = || runs([expected(), passed("m.b")], [expected(), passed("m.b")]);

    unchanged().assert(Outcome::Holds, "1 skipped");
    unchanged().must_fix("a").assert(Outcome::Violated, "");
    runs([expected()], [passed("m.a")])
        .must_fix("a")
        .assert(Outcome::Holds, "");
    runs([failed("m.a")], [expected()]).assert(Outcome::Violated, "newly skipped: m.a.");
}

#[test]
fn a_file_that_did_not_load_gives_way_to_its_tests() {
    runs(
        [did_not_load("m"), passed("n.b")],
        [passed("m.a"), passed("n.b")],
    )
    .must_fix("a")
    .assert(Outcome::Holds, "");
}

#[test]
fn a_file_that_did_not_load_may_not_just_go() {
    runs(
        [did_not_load("m"), passed("n.b")],
        [passed("n.b"), passed("n.new")],
    )
    .assert(Outcome::Violated, "Removed or newly skipped: m.");
}

#[test]
fn a_group_whose_hook_failed_gives_way_to_its_tests() {
    let before = [failed("a.js > cart"), skipped("a.js > cart > adds")];

    runs(before, [passed("a.js > cart > adds")])
        .must_fix("adds")
        .assert(Outcome::Holds, "");
}

#[test]
fn a_nested_group_whose_teardown_failed_gives_way_to_the_tests_that_always_ran() {
    let test = || passed("a.js > outer > inner > adds");

    runs([failed("a.js > inner"), test()], [test()]).assert(Outcome::Holds, "");
}

#[test]
fn a_skipped_group_may_be_turned_on() {
    runs(
        [skipped("cart"), passed("b")],
        [passed("cart > adds"), passed("b")],
    )
    .assert(Outcome::Holds, "");
}

#[test]
fn a_failure_that_the_baseline_did_not_report_may_have_hidden_tests() {
    let one_module_built = || runs([passed("a")], [passed("a"), passed("vat")]).with_exits(1, 0);

    one_module_built()
        .must_fix("vat")
        .assert(Outcome::Holds, "");
    one_module_built()
        .changing("tests/test_tax.py")
        .assert(Outcome::Inconclusive, "");
}

#[test]
fn tolerance_does_not_cover_a_run_that_stopped_at_an_old_failure() {
    let mut runs = runs([passed("a"), failed("b")], [passed("a"), failed("b")]).tolerating();
    runs.claimed.stopped_early = true;

    runs.assert(Outcome::Inconclusive, "stopped at an old failure");
}

#[test]
fn untouched_test_files_vouch_for_a_baseline_that_ran_nothing() {
    let tests_first = || runs([did_not_load("test_tax")], [passed("test_tax.vat")]);

    tests_first().changing("shop.py").assert(Outcome::Holds, "");
    tests_first()
        .changing("tests/test_new.py")
        .assert(Outcome::Holds, "");
    for path in ["tests/test_total.py", "conftest.py"] {
        tests_first()
            .changing(path)
            .assert(Outcome::Inconclusive, path);
    }
}

#[test]
fn only_the_file_that_did_not_load_needs_vouching_for() {
    let before = || [did_not_load("tests.test_tax"), passed("tests.test_total.a")];
    let after = || [passed("tests.test_tax.vat"), passed("tests.test_total.a")];

    runs(before(), after())
        .changing("tests/test_total.py")
        .assert(Outcome::Holds, "");
    runs(before(), after())
        .changing("tests/test_tax.py")
        .assert(Outcome::Inconclusive, "");
}

#[test]
fn inline_tests_may_be_added_to_but_not_changed() {
    let before = "fn a() {}\n#[cfg(test)]\nmod tests {\n    fn one() {}\n}\n";

    assert!(keeps_inline_tests(
        before,
        &before.replace("}\n}", "}\n    fn two() {}\n}")
    ));
    assert!(!keeps_inline_tests(before, &before.replace("one", "two")));
}

#[test]
fn removing_one_of_two_namesakes_is_seen() {
    runs([passed("m.a"), passed("m.a")], [passed("m.a")])
        .assert(Outcome::Violated, "Removed or newly skipped: m.a.");
}

#[test]
fn a_test_that_is_newly_skipped_is_lost() {
    runs(
        [passed("m.a"), passed("m.b")],
        [skipped("m.a"), passed("m.b")],
    )
    .assert(Outcome::Violated, "Removed or newly skipped: m.a.");
}

#[test]
fn a_test_may_move_to_another_report() {
    runs(
        [in_report("1.xml", passed("a"))],
        [in_report("2.xml", passed("a"))],
    )
    .assert(Outcome::Holds, "");
}

#[test]
fn an_address_in_a_name_may_change() {
    runs([passed("r[Rule@1b6d3586]")], [passed("r[Rule@74a14482]")]).assert(Outcome::Holds, "");
}

#[test]
fn names_that_change_between_runs_are_compared_by_function_and_count() {
    for template in [
        "m.a[*]",
        "a.js > finds *",
        "a.js > * > works",
        "shop.TestA/*",
    ] {
        let named = |word| passed(&template.replace('*', word));
        let before = || [named("red"), named("tan")];
        let second = || [named("blue"), named("teal")];

        runs(before(), [named("pink"), named("lime")])
            .with_second_baseline(second())
            .assert(Outcome::Holds, "");
        runs(before(), [named("pink"), passed("n.other")])
            .with_second_baseline(second())
            .assert(Outcome::Violated, "Removed");
    }
}

#[test]
fn a_steady_name_is_not_replaced_by_another_parameter() {
    runs([passed("m.a[1]")], [passed("m.a[2]")])
        .with_second_baseline([passed("m.a[1]")])
        .assert(Outcome::Violated, "Removed or newly skipped: m.a[1].");
}

#[test]
fn an_outcome_that_differs_between_the_baselines_runs_is_inconclusive() {
    runs(
        [passed("m.a[1f]"), failed("m.b")],
        [passed("m.a[2e]"), passed("m.b")],
    )
    .with_second_baseline([passed("m.a[3d]"), passed("m.b")])
    .assert(Outcome::Inconclusive, "another outcome: m.b.");
}

#[test]
fn a_run_that_exits_with_an_error_fails_though_no_test_does() {
    runs([passed("m.a")], [passed("m.a")])
        .with_exits(0, 1)
        .assert(
            Outcome::Violated,
            "No test failed, but the run exited with 1.",
        );
}

#[test]
fn an_old_failure_is_tolerated_only_on_request() {
    let half_fixed = || {
        runs(
            [failed("m.a"), failed("m.b")],
            [passed("m.a"), failed("m.b")],
        )
    };

    half_fixed().assert(Outcome::Violated, "Failing: m.b.");
    half_fixed()
        .tolerating()
        .assert(Outcome::Holds, "1 failing as before");
    half_fixed()
        .tolerating()
        .must_fix("b")
        .assert(Outcome::Violated, "run and pass: b.");
}

#[test]
fn a_namesake_of_an_old_failure_is_not_tolerated() {
    let in_two = |one, other| [in_report("1.xml", one), in_report("2.xml", other)];

    runs(
        in_two(failed("a"), passed("a")),
        in_two(passed("a"), failed("a")),
    )
    .tolerating()
    .assert(Outcome::Violated, "Failing: a.");
    runs([failed("a"), passed("a")], [passed("a"), failed("a")])
        .tolerating()
        .assert(Outcome::Violated, "Failing: a.");
}

#[test]
fn an_old_failure_is_known_by_its_message_when_namesakes_change_places() {
    let old = || failed_with("a", "at legacy.js:3");

    runs([old(), passed("a")], [passed("a"), old()])
        .tolerating()
        .assert(Outcome::Holds, "");
}

#[test]
fn tolerance_does_not_cover_a_new_exit_status() {
    let half_fixed = || runs([failed("a"), failed("b")], [passed("a"), failed("b")]).tolerating();

    half_fixed()
        .with_exits(1, 3)
        .assert(Outcome::Violated, "exited with 3");
    // These are Mocha's, which counts its failures.
    half_fixed().with_exits(2, 1).assert(Outcome::Holds, "");
}

#[test]
fn tolerance_does_not_cover_an_error_outside_the_tests() {
    let both = || [passed("a"), failed("b")];
    let mut runs = runs(both(), both()).tolerating();

    runs.claimed.report.as_mut().unwrap().outside_errors = vec![unhandled()];
    runs.assert(Outcome::Violated, "outside any test: an unhandled error.");
    assert!(compare(&runs).failures.unwrap().contains("lost write"));

    let baseline = runs.baseline.as_mut().unwrap();
    baseline.report.as_mut().unwrap().outside_errors = vec![unhandled()];
    runs.assert(Outcome::Inconclusive, "as it did at the baseline");
}

#[test]
fn nothing_passes_with_no_test_passed() {
    runs([skipped("a")], [skipped("a")]).assert(Outcome::NothingToRun, "");
    runs([], [])
        .with_exits(5, 5)
        .assert(Outcome::NothingToRun, "");
    runs([failed("a")], [failed("a")])
        .tolerating()
        .assert(Outcome::Inconclusive, "No test passed");
}

#[test]
fn a_dependency_that_the_baseline_lacks_too_accuses_nobody() {
    let lacking = |name| failed_with(name, "No module named 'numpy'");
    let with_lack = |mut runs: Runs| {
        runs.baseline.as_mut().unwrap().lacks.insert("numpy".into());
        runs
    };

    with_lack(runs(
        [lacking("a"), passed("b")],
        [lacking("a"), passed("b")],
    ))
    .must_fix("a")
    .assert(Outcome::Inconclusive, "for want of numpy");
    with_lack(runs(
        [lacking("a"), passed("b")],
        [lacking("a"), lacking("b")],
    ))
    .assert(Outcome::Violated, "Failing: b.");
}

#[test]
fn without_a_baseline_a_clean_run_is_inconclusive() {
    let mut runs = runs([], [passed("m.a")]);
    runs.baseline = Err("it hung".into());

    runs.assert(
        Outcome::Inconclusive,
        "a removed test would not show: it hung",
    );
}

#[test]
fn a_missing_report_fails_only_if_the_baseline_wrote_one() {
    let mut runs = runs([passed("m.a")], []).with_exits(0, 2);
    runs.claimed.report = None;
    runs.assert(
        Outcome::Violated,
        "exited with 2 and wrote no report at out.xml.",
    );

    runs.baseline = Ok(SuiteRun::default());
    runs.assert(Outcome::Inconclusive, "none from the baseline");
}

/// The reports are other projects' fixtures, and are not part of this repository.
#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn a_real_report_holds_only_if_a_test_passes_and_none_fails() {
    let data_dir = env::var_os("TEST_DATA_DIR").expect("TEST_DATA_DIR must be set");
    let dir = PathBuf::from(data_dir).join("junit");
    let table = fs::read_to_string(dir.join("expected.tsv")).expect("the JUnit data is absent");

    let mut compared = 0;
    for row in table.lines().skip(1).filter(|row| !row.contains("\tNA")) {
        let mut columns = row.split('\t');
        let name = columns.next().unwrap();
        let counts: Vec<usize> = columns.map(|count| count.parse().unwrap()).collect();
        let [tests, failures, errors, skips] = counts[..] else {
            panic!("a row of expected.tsv is malformed: {row}");
        };

        let read = || {
            let project = Project::default();
            let mut reader = RunReader::new(Format::Junit, &project);
            reader
                .add_file(name, &fs::read(dir.join(name)).unwrap())
                .unwrap();
            reader.finish(0, "")
        };
        let judgment = compare(&Runs {
            baseline: Ok(read()),
            claimed: read(),
            ..runs([], [])
        });

        let should_hold = tests > skips && failures + errors == 0;
        assert_eq!(judgment.outcome == Outcome::Holds, should_hold, "{name}");
        compared += 1;
    }
    assert!(compared > 0, "expected.tsv lists no report");
}
