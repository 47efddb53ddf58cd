//! Whether a suite's run holds, given its run at the baseline. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use muster_proto::verification::v1::{Outcome, TestsCheck};
use serde::{Deserialize, Serialize};

use super::junit::{Case, Report, Status};
use crate::checks::{CheckResult, naming};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub exit: i32,
    /// `None` when it wrote none.
    pub report: Option<Report>,
}

impl Run {
    fn cases(&self) -> &[Case] {
        self.report.as_ref().map_or(&[], |report| &report.cases)
    }
}

/// `baseline` is why that run could not be made, when it could not.
pub fn judge(check: &TestsCheck, baseline: Result<&Run, &str>, now: &Run) -> CheckResult {
    let inconclusive = |why: String| CheckResult::new(Some(Outcome::Inconclusive), why);
    let (before, cases) = (baseline.map_or(&[][..], Run::cases), now.cases());
    let Some(report) = &now.report else {
        let what = format!(
            "The run exited with {} and wrote no report at {}",
            now.exit, check.report
        );
        return match baseline.is_ok_and(|run| run.report.is_some()) {
            true => CheckResult::unless(
                [Some(format!("{what}.")), lost(before, cases)]
                    .into_iter()
                    .flatten()
                    .collect(),
                String::new(),
            ),
            false => inconclusive(format!(
                "{what}, and there is none from the baseline to show that it could."
            )),
        };
    };
    let passed = report.count(Status::Passed);
    let failed_before: BTreeSet<_> = before
        .iter()
        .filter(|case| case.is_failing())
        .map(|case| case.id.as_str())
        .collect();
    let (tolerated, failing): (Vec<_>, Vec<_>) = cases
        .iter()
        .filter(|case| case.is_failing())
        .map(|case| case.id.as_str())
        .partition(|id| {
            check.tolerate_baseline_failures && (failed_before.contains(id) || baseline.is_err())
        });
    // A name that matched nothing then or now is a slip in the task, which is not the agent's fault.
    let (known, unknown): (Vec<_>, Vec<_>) = check
        .must_fix
        .iter()
        .map(String::as_str)
        .partition(|name| before.iter().chain(cases).any(|case| is_named(case, name)));
    let unfixed = known.iter().copied().filter(|name| {
        let mut named = cases.iter().filter(|case| is_named(case, name)).peekable();
        named.peek().is_none() || named.any(|case| case.status != Status::Passed)
    });

    let mut problems = Vec::from_iter(naming("Failing", failing));
    problems.extend(naming("Must be fixed, and did not run and pass", unfixed));
    problems.extend(lost(before, cases));
    problems.extend(
        (report.suite_errors > 0).then(|| "The suite has an error outside any test.".into()),
    );
    if problems.is_empty() && passed + tolerated.len() == 0 {
        return CheckResult::new(None, "The report holds no test that ran.");
    }
    if problems.is_empty() && now.exit != 0 && tolerated.is_empty() {
        problems.push(format!(
            "No test failed, but the run exited with {}.",
            now.exit
        ));
    }
    let never_failed = known
        .iter()
        .copied()
        .filter(|name| !failed_at_baseline(name, before, cases))
        .chain(unknown);
    let doubt = match baseline {
        Err(why) => Some(format!(
            "The tests could not be run at the baseline, so a removed test would not show: {why}"
        )),
        Ok(_) => naming(
            "Named in must_fix, but not failing at the baseline, so passing shows nothing",
            never_failed,
        ),
    };
    let summary = format!(
        "{passed} passed, {} skipped, {} failing as before.",
        report.count(Status::Skipped),
        tolerated.len()
    );
    let found = match doubt {
        Some(doubt) if problems.is_empty() => inconclusive(doubt),
        _ => CheckResult::unless(problems, summary),
    };
    found.observing(passed as f64)
}

/// The baseline's tests that are now missing or newly skipped. Names can repeat, so they are counted.
fn lost(before: &[Case], now: &[Case]) -> Option<String> {
    let mut balance = BTreeMap::<&str, (i64, i64)>::new();
    for (cases, sign) in [(before, 1), (now, -1)] {
        for case in cases {
            let (present, ran) = balance.entry(&case.id).or_default();
            (*present, *ran) = (
                *present + sign,
                *ran + sign * i64::from(case.status != Status::Skipped),
            );
        }
    }
    // A file that did not load gives way to the tests in it.
    let loads_now =
        |error: &&Case| error.id.contains(' ') || now.iter().any(|case| is_within(case, error));
    before
        .iter()
        .filter(|case| case.is_load_error)
        .filter(loads_now)
        .for_each(|error| _ = balance.remove(error.id.as_str()));
    naming(
        "Removed or newly skipped",
        balance
            .into_iter()
            .filter(|(_, (present, ran))| *present > 0 || *ran > 0)
            .map(|(id, _)| id),
    )
}

fn is_within(case: &Case, load_error: &Case) -> bool {
    case.status != Status::Skipped
        && case
            .id
            .strip_prefix(&load_error.id)
            .is_some_and(|rest| rest.starts_with('.'))
}

fn failed_at_baseline(name: &str, before: &[Case], now: &[Case]) -> bool {
    let did_not_load = |error: &Case| {
        error.is_load_error
            && now
                .iter()
                .any(|case| is_named(case, name) && is_within(case, error))
    };
    before
        .iter()
        .any(|case| case.is_failing() && (is_named(case, name) || did_not_load(case)))
}

/// A name is the end of a test's id, written with dots or as pytest and cargo print it, with or without parameters.
fn is_named(case: &Case, name: &str) -> bool {
    let dotted = |text: &str| {
        format!(
            ".{}",
            text.replace(".py::", ".")
                .replace("::", ".")
                .replace('/', ".")
        )
    };
    let (id, name) = (dotted(&case.id), dotted(name));
    id.ends_with(&name)
        || id
            .split_once('[')
            .is_some_and(|(plain, _)| plain.ends_with(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a test: its id, then `+` passed, `-` failed, `~` skipped or `!` did not load.
    fn run(exit: i32, tests: &str) -> Run {
        let case = |word: &str| {
            let (id, mark) = word.split_at(word.len() - 1);
            let status = [
                Status::Passed,
                Status::Failed,
                Status::Skipped,
                Status::Error,
            ]["+-~!".find(mark).unwrap()];
            Case {
                id: id.into(),
                status,
                is_load_error: mark == "!",
            }
        };
        Run {
            exit,
            report: Some(Report {
                cases: tests.split_whitespace().map(case).collect(),
                suite_errors: 0,
            }),
        }
    }

    #[test]
    fn a_run_is_held_to_its_baseline() {
        use Outcome::{Holds, Inconclusive, Violated};
        let cases = [
            ("m.a-", "m.a+ m.b+", 0, "m.py::a", false, Some(Holds)),
            (
                "m.a[1]- m.a[2]+",
                "m.a[1]+ m.a[2]+",
                0,
                "a",
                false,
                Some(Holds),
            ),
            ("m!", "m.a+", 0, "a", false, Some(Holds)),
            ("m! n.b+", "n.b+", 0, "", false, Some(Violated)),
            ("m.a+", "m.a+", 0, "a", false, Some(Inconclusive)),
            ("m.a+", "m.a+ m.new+", 0, "new", false, Some(Inconclusive)),
            ("m.a+", "m.a+", 0, "typo", false, Some(Inconclusive)),
            ("m.a+ m.a+", "m.a+", 0, "", false, Some(Violated)),
            ("m.a~ m.b+", "m.a~ m.b+", 0, "", false, Some(Holds)),
            ("m.a+", "m.a+", 1, "", false, Some(Violated)),
            ("m.a- m.b-", "m.a+ m.b-", 1, "a", true, Some(Holds)),
            ("m.a- m.b-", "m.a+ m.b-", 1, "a", false, Some(Violated)),
            ("m.a- m.b-", "m.a- m.b-", 1, "a", true, Some(Violated)),
            ("m.a- m.b+", "m.a+ m.b-", 1, "a", true, Some(Violated)),
            ("m.a~", "m.a~", 0, "", false, None),
            ("", "", 5, "", false, None),
        ];
        for (before, now, exit, must_fix, tolerate_baseline_failures, expected) in cases {
            let must_fix = must_fix.split_whitespace().map(String::from).collect();
            let check = TestsCheck {
                must_fix,
                tolerate_baseline_failures,
                ..TestsCheck::default()
            };
            assert_eq!(
                judge(&check, Ok(&run(1, before)), &run(exit, now)).outcome,
                expected,
                "{before} → {now}"
            );
        }
        assert_eq!(
            judge(&TestsCheck::default(), Err("it hung"), &run(0, "m.a+")).outcome,
            Some(Inconclusive)
        );
    }

    /// The reports are other projects' fixtures, and are not part of this repository.
    #[test]
    fn real_reports_give_their_counts_and_none_with_a_problem_holds() {
        let dir = std::path::Path::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../../shared/data/junit"
        ));
        let Ok(expected) = std::fs::read_to_string(dir.join("expected.tsv")) else {
            return eprintln!("skipped: {dir:?} is absent");
        };
        for (file, counts) in expected
            .lines()
            .skip(1)
            .map(|line| line.split_once('\t').unwrap())
        {
            let mut report = Report::default();
            if let Err(problem) = report.read(&std::fs::read(dir.join(file)).unwrap()[..]) {
                assert_eq!(counts, "NA\tNA\tNA\tNA", "{file}: {problem}");
                continue;
            }
            let [failed, errors, skipped] =
                [Status::Failed, Status::Error, Status::Skipped].map(|status| report.count(status));
            assert_eq!(
                format!("{}\t{failed}\t{errors}\t{skipped}", report.cases.len()),
                counts,
                "{file}"
            );
            let (sound, run) = (
                failed + errors == 0 && !report.cases.is_empty(),
                Run {
                    exit: 0,
                    report: Some(report),
                },
            );
            assert_eq!(
                judge(&TestsCheck::default(), Ok(&run), &run).outcome == Some(Outcome::Holds),
                sound,
                "{file}"
            );
        }
    }

    #[test]
    fn control_characters_and_bytes_that_are_not_utf_8_are_tolerated() {
        let mut report = Report::default();
        let xml = b"<testsuite><testcase name='a&#27;\x1b'><failure>\x00\x1b[31m \xff & </failure></testcase><error/></testsuite>";
        assert_eq!(report.read(&xml[..]), Ok(()));
        assert_eq!((report.count(Status::Failed), report.suite_errors), (1, 1));
        let utf_16 = "\u{feff}<testsuite><testcase name='é'/></testsuite>"
            .encode_utf16()
            .flat_map(u16::to_le_bytes);
        assert_eq!(report.read(&Vec::from_iter(utf_16)[..]), Ok(()));
        assert_eq!(report.cases[1].id, "é");
    }
}
