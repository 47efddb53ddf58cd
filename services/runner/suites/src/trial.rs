//! Says what a baseline's run means for the task, while its owner can still put that right.

use std::collections::BTreeSet;

use crate::{
    failures::{self, Failure},
    names::{self, Found},
    project::Project,
    run::{Rules, Status, SuiteRun, Test},
    text::list_names,
};

/// How many of the names in `must_fix` get a warning of their own.
const MAX_NAMES_EXPLAINED: usize = 10;

#[derive(Debug, Default)]
pub struct Trial {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// What was seen, and what the work must therefore do.
    pub summary: String,
    /// What would keep good work from being verified, a sentence each.
    pub warnings: Vec<String>,
    /// The failures that the owner may not expect, with their messages.
    pub failures: Option<String>,
}

pub fn describe(rules: &Rules, run: &SuiteRun, project: &Project) -> Trial {
    let found = names::find(&rules.must_fix, run.entries(), &[]);
    let named: BTreeSet<_> = found.iter().flat_map(|found| &found.tests).collect();

    let mut to_fix = Vec::new();
    let mut others = Vec::new();
    for (position, entry) in run.entries().iter().enumerate() {
        if named.contains(&position) && entry.status.is_broken() {
            to_fix.push(entry);
        } else if entry.is_failing() {
            others.push(entry);
        }
    }

    let mut trial = Trial {
        passed: run.passed(),
        failed: run.count(|status| status == Status::Failed),
        skipped: run.count(|status| !status.was_run()),
        warnings: warnings_on_run(rules, run),
        failures: describe_failures(run, &others, project),
        ..Trial::default()
    };
    trial.summary = summary(&trial, rules, &to_fix, &others);

    let name_warnings = rules
        .must_fix
        .iter()
        .zip(&found)
        .filter_map(|(name, found)| warning_on_name(name, found, run));
    trial
        .warnings
        .extend(name_warnings.take(MAX_NAMES_EXPLAINED));
    trial
}

fn summary(trial: &Trial, rules: &Rules, to_fix: &[&Test], others: &[&Test]) -> String {
    let mut sentences = vec![format!(
        "{} pass, {} fail, {} are skipped.",
        trial.passed, trial.failed, trial.skipped
    )];
    sentences.extend(list_names("To be fixed", names_of(to_fix)));

    let heading = if rules.tolerate_old_failures {
        "These may go on failing"
    } else {
        "These must be fixed, unless the task sets tolerate_baseline_failures = true"
    };
    sentences.extend(list_names(heading, names_of(others)));

    let asks_for_a_fix =
        !rules.must_fix.is_empty() || (!others.is_empty() && !rules.tolerate_old_failures);
    if !asks_for_a_fix && rules.asks_for_proof {
        sentences.push("The work must bring a test that fails without it.".into());
    } else if !asks_for_a_fix && trial.passed > 0 {
        sentences.push("Nothing is to be fixed, so any work that breaks nothing passes.".into());
    }
    sentences.join(" ")
}

fn warnings_on_run(rules: &Rules, run: &SuiteRun) -> Vec<String> {
    let exit = run.exit;
    let mut warnings = Vec::new();

    if run.report.is_none() {
        warnings.push(format!(
            "The run exited with {exit} and wrote no report at {}. \
             Unless the tests are waiting for code that is yet to be written, \
             put the command right.",
            rules.report
        ));
    } else if run.failed_unexplained() && run.passed() > 0 {
        warnings.push(format!(
            "No test fails, but the run exits with {exit}. No work passes while it does."
        ));
    } else if !run.is_whole() && exit != 0 && rules.is_guarded {
        warnings
            .push("Not every test was run, which is right only if some were written first.".into());
    } else if !run.is_whole() && exit != 0 {
        warnings.push(
            "Not every test was run. \
             Work that changes the files of those that were not will go to a person."
                .into(),
        );
    } else if run.count(Status::was_run) == 0 {
        warnings.push("No test was run, and no work passes until one does.".into());
    } else if let Some(error) = run.outside_errors().first() {
        warnings.push(format!(
            "The run fails outside any test, which is never tolerated: {}.",
            error.kind
        ));
    }

    warnings.extend(list_names(
        "Unless the work is to provide them, the setup must install these, \
         or the check set network = true",
        run.lacks.iter().map(String::as_str),
    ));
    warnings
}

fn warning_on_name(name: &str, found: &Found, run: &SuiteRun) -> Option<String> {
    let entries = run.entries();
    if found.tests.iter().any(|&at| entries[at].status.is_broken()) {
        return None;
    }

    let failing = entries.iter().filter(|entry| entry.status.is_broken());
    let problem = if !found.tests.is_empty() {
        "does not fail, so no work could be verified"
    } else if run.is_whole() {
        "is no test, so no work could be verified"
    } else {
        "is no test that ran, which is right only if it is among those that did not load"
    };
    let nearest = if found.tests.is_empty() {
        let rest = entries.iter().filter(|entry| !entry.status.is_broken());
        list_names(
            "The nearest names",
            names::nearest(name, failing.chain(rest)),
        )
    } else {
        list_names("The nearest that fail", names::nearest(name, failing))
    };

    let warning = format!(
        "\"{name}\" in must_fix {problem}. {}",
        nearest.unwrap_or_default()
    );
    Some(warning.trim_end().into())
}

fn describe_failures(run: &SuiteRun, unnamed: &[&Test], project: &Project) -> Option<String> {
    let mut failures: Vec<_> = unnamed.iter().copied().map(Failure::from).collect();
    for error in run.outside_errors() {
        failures.push(Failure {
            name: &error.kind,
            message: &error.message,
        });
    }
    failures::describe(failures, project)
}

fn names_of<'a>(tests: &[&'a Test]) -> impl Iterator<Item = &'a str> {
    tests.iter().map(|test| test.name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{did_not_load, failed, passed, run};

    fn trial(must_fix: &[&str], entries: impl Into<Vec<Test>>) -> Trial {
        let rules = Rules {
            must_fix: must_fix.iter().map(ToString::to_string).collect(),
            ..Rules::default()
        };
        describe(&rules, &run(entries), &Project::default())
    }

    #[test]
    fn the_summary_says_what_must_be_fixed() {
        let trial = trial(&["a"], [failed("m.a"), failed("m.b"), passed("m.c")]);

        let expected = "1 pass, 2 fail, 0 are skipped. To be fixed: m.a. These must be fixed, \
                        unless the task sets tolerate_baseline_failures = true: m.b.";
        assert_eq!(trial.summary, expected);
        assert!(trial.warnings.is_empty());
    }

    #[test]
    fn a_name_that_is_no_test_gets_the_nearest() {
        let trial = trial(&["test_totl"], [passed("m.other"), failed("m.test_total")]);

        let expected = "\"test_totl\" in must_fix is no test, so no work could be verified. \
                        The nearest names: m.test_total, m.other.";
        assert_eq!(trial.warnings, [expected]);
    }

    #[test]
    fn a_name_that_passes_is_told() {
        let trial = trial(&["a"], [passed("m.a"), failed("m.b")]);

        assert!(trial.warnings[0].contains("does not fail"));
        assert!(trial.warnings[0].ends_with("The nearest that fail: m.b."));
    }

    #[test]
    fn a_name_may_be_in_a_file_that_did_not_load() {
        let trial = trial(&["vat"], [did_not_load("tax"), passed("m.a")]);

        assert!(trial.warnings[1].contains("among those that did not load"));
    }
}
