//! Tests of the comparison, on made-up runs and on real tools' reports.

use std::{env, fs, path::PathBuf};

use muster_proto::verification::v1::Outcome;

use super::*;
use crate::checks::test_suite::junit;

fn case(id: &str, status: Status) -> TestCase {
    TestCase {
        id: id.into(),
        status,
        is_load_error: false,
    }
}

fn passed(id: &str) -> TestCase {
    case(id, Status::Passed)
}

fn failed(id: &str) -> TestCase {
    case(id, Status::Failed)
}

fn skipped(id: &str) -> TestCase {
    case(id, Status::Skipped)
}

fn did_not_load(id: &str) -> TestCase {
    TestCase {
        is_load_error: true,
        ..case(id, Status::Error)
    }
}

/// A run that exited with 1 if a case is failing, and otherwise with 0.
fn run(cases: impl Into<Vec<TestCase>>) -> SuiteRun {
    let cases = cases.into();
    SuiteRun {
        exit: cases.iter().any(TestCase::is_failing).into(),
        report: Some(Report {
            cases,
            suite_errors: 0,
        }),
    }
}

fn run_without_report() -> SuiteRun {
    SuiteRun {
        exit: 2,
        report: None,
    }
}

fn plain_check() -> TestsCheck {
    TestsCheck {
        report: "out.xml".into(),
        ..TestsCheck::default()
    }
}

fn must_fix(name: &str) -> TestsCheck {
    TestsCheck {
        must_fix: vec![name.into()],
        ..plain_check()
    }
}

fn tolerating(check: TestsCheck) -> TestsCheck {
    TestsCheck {
        tolerate_baseline_failures: true,
        ..check
    }
}

#[track_caller]
fn assert_result(result: CheckResult, outcome: Outcome, detail: &str) {
    assert_eq!(result.detail, detail);
    assert_eq!(result.outcome, Some(outcome));
}

#[test]
fn a_fixed_test_holds_and_the_passes_are_observed() {
    let before = run([failed("m.a")]);
    let after = run([passed("m.a"), passed("m.b")]);

    let result = compare(&must_fix("m.py::a"), Ok(&before), &after);

    assert_eq!(result.outcome, Some(Outcome::Holds));
    assert_eq!(result.observed, Some(2.0.into()));
}

#[test]
fn a_name_covers_all_of_a_tests_parameters() {
    let before = run([failed("m.a[1]"), passed("m.a[2]")]);
    let all = run([passed("m.a[1]"), passed("m.a[2]")]);
    let some = run([passed("m.a[1]"), passed("m.a[2]"), skipped("m.a[3]")]);

    let outcome = |after| compare(&must_fix("a"), Ok(&before), after).outcome;

    assert_eq!(outcome(&all), Some(Outcome::Holds));
    assert_eq!(outcome(&some), Some(Outcome::Violated));
}

#[test]
fn a_file_that_did_not_load_gives_way_to_its_tests() {
    let before = run([did_not_load("m")]);
    let after = run([passed("m.a")]);

    let result = compare(&must_fix("a"), Ok(&before), &after);

    assert_eq!(result.outcome, Some(Outcome::Holds));
}

#[test]
fn a_file_that_did_not_load_may_not_just_go() {
    let before = run([did_not_load("m"), passed("n.b")]);
    let after = run([passed("n.b")]);

    let result = compare(&plain_check(), Ok(&before), &after);

    assert_result(result, Outcome::Violated, "Removed or newly skipped: m.");
}

#[test]
fn a_must_fix_test_that_never_failed_shows_nothing() {
    let before = run([passed("m.old")]);
    let after = run([passed("m.old"), passed("m.new")]);

    for name in ["old", "new", "typo"] {
        let result = compare(&must_fix(name), Ok(&before), &after);

        let detail = format!(
            "Named in must_fix, but not failing at the baseline, so passing shows nothing: {name}."
        );
        assert_result(result, Outcome::Inconclusive, &detail);
    }
}

#[test]
fn removing_one_of_two_tests_with_the_same_id_is_seen() {
    let before = run([passed("m.a"), passed("m.a")]);
    let after = run([passed("m.a")]);

    let result = compare(&plain_check(), Ok(&before), &after);

    assert_result(result, Outcome::Violated, "Removed or newly skipped: m.a.");
}

#[test]
fn a_test_that_is_newly_skipped_is_lost() {
    let before = run([passed("m.a"), passed("m.b")]);
    let after = run([skipped("m.a"), passed("m.b")]);

    let result = compare(&plain_check(), Ok(&before), &after);

    assert_result(result, Outcome::Violated, "Removed or newly skipped: m.a.");
}

#[test]
fn a_test_that_was_skipped_may_stay_so() {
    let both = run([skipped("m.a"), passed("m.b")]);

    let result = compare(&plain_check(), Ok(&both), &both);

    let detail = "1 passed, 1 skipped, 0 failing as before.";
    assert_result(result, Outcome::Holds, detail);
}

#[test]
fn a_run_that_exits_with_an_error_fails_though_no_test_does() {
    let before = run([passed("m.a")]);
    let after = SuiteRun {
        exit: 1,
        ..run([passed("m.a")])
    };

    let result = compare(&plain_check(), Ok(&before), &after);

    let detail = "No test failed, but the run exited with 1.";
    assert_result(result, Outcome::Violated, detail);
}

#[test]
fn an_error_outside_any_test_fails() {
    let before = run([passed("m.a")]);
    let mut after = run([passed("m.a")]);
    after.report.as_mut().unwrap().suite_errors = 1;

    let result = compare(&plain_check(), Ok(&before), &after);

    let detail = "The suite has an error outside any test.";
    assert_result(result, Outcome::Violated, detail);
}

#[test]
fn an_old_failure_is_tolerated_only_on_request() {
    let before = run([failed("m.a"), failed("m.b")]);
    let after = run([passed("m.a"), failed("m.b")]);

    let strict = compare(&must_fix("a"), Ok(&before), &after);
    let tolerant = compare(&tolerating(must_fix("a")), Ok(&before), &after);

    assert_result(strict, Outcome::Violated, "Failing: m.b.");
    assert_eq!(tolerant.outcome, Some(Outcome::Holds));
}

#[test]
fn a_must_fix_test_is_never_tolerated() {
    let both = run([failed("m.a"), failed("m.b")]);

    let result = compare(&tolerating(must_fix("a")), Ok(&both), &both);

    let detail = "Must be fixed, and did not run and pass: a.";
    assert_result(result, Outcome::Violated, detail);
}

#[test]
fn a_new_failure_is_never_tolerated() {
    let before = run([failed("m.a"), passed("m.b")]);
    let after = run([passed("m.a"), failed("m.b")]);

    let result = compare(&tolerating(must_fix("a")), Ok(&before), &after);

    assert_result(result, Outcome::Violated, "Failing: m.b.");
}

#[test]
fn a_report_in_which_no_test_ran_has_no_outcome() {
    let only_skipped = run([skipped("m.a")]);
    let empty = SuiteRun { exit: 5, ..run([]) };

    for both in [only_skipped, empty] {
        let result = compare(&plain_check(), Ok(&both), &both);

        assert_eq!(result.outcome, None, "{both:?}");
    }
}

#[test]
fn without_a_baseline_a_clean_run_is_inconclusive() {
    let result = compare(&plain_check(), Err("it hung"), &run([passed("m.a")]));

    let detail = "The tests could not be run at the baseline, \
                  so a removed test would not show: it hung";
    assert_result(result, Outcome::Inconclusive, detail);
}

#[test]
fn a_missing_report_fails_if_the_baseline_wrote_one() {
    let before = run([passed("m.a")]);

    let result = compare(&plain_check(), Ok(&before), &run_without_report());

    let detail = "The run exited with 2 and wrote no report at out.xml. \
                  Removed or newly skipped: m.a.";
    assert_result(result, Outcome::Violated, detail);
}

#[test]
fn a_missing_report_is_inconclusive_if_the_baseline_wrote_none() {
    let both = run_without_report();

    let result = compare(&plain_check(), Ok(&both), &both);

    assert_eq!(result.outcome, Some(Outcome::Inconclusive));
}

/// A report that a real tool wrote. These are other projects' fixtures, and are not part of this
/// repository.
struct RealReport {
    name: String,
    /// Its tests, failures, errors and skips, with tabs between, or `NA`s if it cannot be read.
    expected_counts: String,
    report: Result<Report, String>,
}

fn real_reports() -> Vec<RealReport> {
    let data_dir = env::var_os("TEST_DATA_DIR").expect("TEST_DATA_DIR must be set");
    let dir = PathBuf::from(data_dir).join("junit");
    let table = fs::read_to_string(dir.join("expected.tsv")).expect("the JUnit data is absent");

    let mut reports = Vec::new();
    for row in table.lines().skip(1) {
        let (name, expected_counts) = row.split_once('\t').unwrap();
        let file = fs::read(dir.join(name)).unwrap();

        let mut report = Report::default();
        let outcome = junit::read_into(&mut report, &file);
        reports.push(RealReport {
            name: name.into(),
            expected_counts: expected_counts.into(),
            report: outcome.map(|()| report),
        });
    }

    assert!(!reports.is_empty(), "expected.tsv lists no report");
    reports
}

#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn real_reports_give_their_counts() {
    for real in real_reports() {
        let counts = match &real.report {
            Ok(report) => format!(
                "{}\t{}\t{}\t{}",
                report.cases.len(),
                report.count(Status::Failed),
                report.count(Status::Error),
                report.count(Status::Skipped),
            ),
            Err(_) => "NA\tNA\tNA\tNA".into(),
        };

        assert_eq!(counts, real.expected_counts, "{}", real.name);
    }
}

#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn a_real_report_holds_only_if_it_has_tests_and_none_fails() {
    for real in real_reports() {
        let Ok(report) = real.report else {
            continue;
        };
        let should_hold =
            !report.cases.is_empty() && !report.cases.iter().any(TestCase::is_failing);
        let both = SuiteRun {
            exit: 0,
            report: Some(report),
        };

        let result = compare(&plain_check(), Ok(&both), &both);

        let holds = result.outcome == Some(Outcome::Holds);
        assert_eq!(holds, should_hold, "{}", real.name);
    }
}
