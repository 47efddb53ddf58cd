//! cargo, whose plain output is read as the report.
//!
//! Its other formats need a nightly compiler, and pretending to be one changes what is built.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use regex::Regex;

use super::framework::{Framework, Recipe, SuiteCommand};
use crate::{
    attempts::{Entry, Repeats},
    budget::Budget,
    junit::{Case, Context},
    project::Project,
    run::{Format, Status, Test},
    text::{self, join_parts, pattern},
};

pub const FRAMEWORK: Framework = Framework {
    name: "cargo",
    test_files: &[
        "tests",
        "tests.rs",
        "test.rs",
        "*_tests.rs",
        "*_test.rs",
        "snapshots",
    ],
    settings: &[
        BUILD_SCRIPT,
        ".cargo",
        "rust-toolchain",
        "rust-toolchain.toml",
    ],
    manifests: &["Cargo.toml"],
    recipe,
};

pub const BUILD_SCRIPT: &str = "build.rs";

const REPORT: &str = "cargo-test.log";

/// The line with which cargo starts a test program: its source and its name, or else the crate
/// whose documentation it tests.
static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ +(?:Running (?:unittests )?(.+) \(.*/(\S+)-[0-9a-f]{16}\)|Doc-tests (\S+))$")
});

/// A test's line. What a test's own children print can come before it, or in place of its status.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"test (?:\[[\w-]+\] +)?(\S+?|\S+ - .*?)(?: - should panic)? +\.\.\. (\w*)")
});

static OUTPUT_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^---- (.+) stdout ----$"));

/// A documentation test is named after its line, which any edit above the test moves.
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r" ?\(line \d+\)"));

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    if !project.has("Cargo.toml") {
        return None;
    }
    let manifest: toml::Table = project.read("Cargo.toml").parse().unwrap_or_default();
    let command = if manifest.contains_key("workspace") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };

    let mut sources = project.matching(&["*.rs"]);
    sources.retain(|path| project.read(path).contains("test]"));

    Some(Ok(Recipe {
        found: vec!["Found cargo.".into()],
        test_file_count: sources.len(),
        setup: vec![
            "cargo fetch".into(),
            // Cargo rebuilds whatever changes later. Tests that do not build yet fail no setup.
            format!("{{ {command} --offline --quiet --no-run || true; }}"),
        ],
        setup_inputs: &["Cargo.toml", "Cargo.lock", ".cargo", "rust-toolchain*"],
        own_setup_inputs: Vec::new(),
        suites: vec![SuiteCommand {
            run: format!("{command} --offline --no-fail-fast > {REPORT} 2>&1"),
            report: REPORT.into(),
            format: Format::Cargo,
        }],
        linters: Vec::new(),
    }))
}

/// Patterns for the build scripts. Where a module of code has that name too, they match only at the
/// depths of the packages.
pub fn build_scripts(project: &Project) -> BTreeSet<String> {
    let is_script = |path: &&str| project.has(&path.replace(BUILD_SCRIPT, "Cargo.toml"));
    if project.matching(&[BUILD_SCRIPT]).iter().all(is_script) {
        return [BUILD_SCRIPT.into()].into();
    }

    let manifests = project.matching(&["Cargo.toml"]).into_iter();
    let scripts = manifests.map(|path| match path.split_once('/') {
        Some((top, rest)) => {
            let below = "*/".repeat(rest.matches('/').count());
            format!("/{top}/{below}{BUILD_SCRIPT}")
        }
        None => format!("/{BUILD_SCRIPT}"),
    });
    scripts.collect()
}

/// The test harness's own JUnit, which names every suite "test" and so has namesakes.
pub fn read_case(context: &Context, case: &Case, _: &Project) -> Option<Entry> {
    if context.suites != ["test"] || case.class == "test" {
        return None;
    }
    let name = join_parts([&*case.class, &case.name], ".");
    let name = LINE_NUMBER.replace(&name, "").into_owned();
    Some(Entry::from_case(case, name, Repeats::Namesakes))
}

/// Reads what `cargo test` printed, with its standard error.
pub fn read_output(output: &str, budget: &mut Budget) -> Result<Vec<Entry>, String> {
    let output = text::without_colours(output);
    let mut build_lines = Vec::new();
    let mut programs: Vec<Program<'_>> = Vec::new();

    for line in output.lines() {
        // A failing test's output is quoted, and could look like anything.
        let is_quoted = programs.last().is_some_and(Program::is_quoting);
        if !is_quoted && let Some(program) = Program::starting_at(line) {
            programs.push(program);
        } else if let Some(program) = programs.last_mut() {
            program.lines.push(line);
            program.quoting = !is_result(line) && (is_quoted || line == "failures:");
        } else {
            build_lines.push(line);
        }
    }

    let mut tests = Vec::new();
    for program in &programs {
        tests.extend(program.tests(budget)?);
    }
    if programs.is_empty() {
        tests.extend(build_failure(&build_lines));
    }
    let repeats = Repeats::Namesakes;
    let entries = tests.into_iter().map(|test| Entry { test, repeats });
    Ok(entries.collect())
}

fn is_result(line: &str) -> bool {
    line.starts_with("test result: ")
}

/// A stand-in with the compiler's errors, if the tests did not build.
fn build_failure(lines: &[&str]) -> Option<Test> {
    if !lines
        .iter()
        .any(|line| line.starts_with("error: could not compile"))
    {
        return None;
    }

    let mut errors = Vec::new();
    let mut is_in_error = false;
    for &line in lines {
        if line.starts_with("error") {
            is_in_error = true;
        } else if line.starts_with("warning") || line.is_empty() {
            is_in_error = false;
        }
        if is_in_error {
            errors.push(line);
        }
    }
    Some(Test {
        name: "the build".into(),
        status: Status::Failed,
        message: errors.join("\n"),
        stands_in_for: Some(String::new()),
        ..Test::default()
    })
}

/// One test program, with what was printed while it ran.
struct Program<'a> {
    /// Its source file, which tells a library's tests from those of a binary with the same name.
    source: &'a str,
    name: &'a str,
    lines: Vec<&'a str>,
    quoting: bool,
}

impl<'a> Program<'a> {
    fn starting_at(line: &'a str) -> Option<Self> {
        let found = PROGRAM.captures(line)?;
        Some(Program {
            source: found
                .get(1)
                .map_or("documentation", |source| source.as_str()),
            name: found.get(2).or(found.get(3))?.as_str(),
            lines: Vec::new(),
            quoting: false,
        })
    }

    fn is_quoting(&self) -> bool {
        self.quoting
    }

    fn tests(&self, budget: &mut Budget) -> Result<Vec<Test>, String> {
        let failures = self.failures();
        let has_crashed = self.has_crashed();

        let mut tests = Vec::new();
        let mut is_quoted = false;
        for &line in &self.lines {
            is_quoted = !is_result(line) && (is_quoted || line == "failures:");
            let Some(found) = TEST.captures(line).filter(|_| !is_quoted) else {
                continue;
            };

            let message = failures.get(without_mode(&found[1]));
            let status = match &found[2] {
                _ if message.is_some() => Status::Failed,
                "FAILED" => Status::Failed,
                "ignored" => Status::Skipped,
                "ok" => Status::Passed,
                _ if has_crashed => Status::Failed,
                _ => Status::Passed,
            };
            let test = Test {
                suite: join_parts([self.name, self.source], " > "),
                name: format!("{}::{}", self.name, LINE_NUMBER.replace(&found[1], "")),
                status,
                message: message.map(|lines| lines.join("\n")).unwrap_or_default(),
                ..Test::default()
            };
            budget.add(&test)?;
            tests.push(test);
        }

        // A program with no harness of cargo's prints no tests, and counts by its exit status.
        let has_failed = self
            .lines
            .iter()
            .any(|line| line.starts_with("error: test failed"));
        if has_crashed || (has_failed && !tests.iter().any(Test::is_failing)) {
            let stand_in = self.stand_in();
            budget.add(&stand_in)?;
            tests.push(stand_in);
        }
        Ok(tests)
    }

    fn has_crashed(&self) -> bool {
        let count = |is_counted: fn(&str) -> bool| {
            self.lines.iter().filter(|line| is_counted(line)).count()
        };
        let starts = count(|line| line.starts_with("running ") && line.contains(" test"));
        starts > 0 && count(is_result) == 0
    }

    fn stand_in(&self) -> Test {
        let mut lines = self.lines.clone();
        lines.retain(|line| !line.ends_with(" ... ok"));
        Test {
            suite: join_parts([self.name, self.source], " > "),
            name: self.source.into(),
            status: Status::Failed,
            message: lines.join("\n"),
            stands_in_for: Some(self.name.into()),
            ..Test::default()
        }
    }

    /// What each failing test printed, by its name.
    fn failures(&self) -> HashMap<&'a str, Vec<&'a str>> {
        let mut failures = HashMap::<_, Vec<_>>::new();
        let mut current = None;
        let mut is_in_list = false;

        for &line in &self.lines {
            if let Some(name) = OUTPUT_HEADING.captures(line).and_then(|found| found.get(1)) {
                current = Some(name.as_str());
                is_in_list = false;
            } else if line == "failures:" || is_result(line) {
                current = None;
                is_in_list = line == "failures:";
            } else if is_in_list && let Some(name) = line.strip_prefix("    ") {
                failures.entry(name).or_default();
            } else if let Some(name) = current
                && !line.starts_with("note: run with `RUST_BACKTRACE")
            {
                failures.entry(name).or_default().push(line);
            }
        }
        failures
    }
}

/// A documentation test's line says how it is run, and the list of failures does not.
fn without_mode(name: &str) -> &str {
    name.trim_end_matches(" - compile fail")
        .trim_end_matches(" - compile")
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "     Running tests/total.rs (target/debug/deps/total-0123456789abcdef)\n";

    fn entries(output: &str) -> Vec<Entry> {
        read_output(output, &mut Budget::default()).unwrap()
    }

    fn read(output: &str) -> Vec<(String, Status)> {
        let tests = entries(output).into_iter().map(|entry| entry.test);
        tests.map(|test| (test.name, test.status)).collect()
    }

    #[test]
    fn the_list_of_failures_decides_when_a_child_prints_over_a_status() {
        let output = format!(
            "{START}running 3 tests\n\
             test a ... noise\nok\n\
             noisetest b ... noise\nFAILED\n\
             test c ... ignored, slow\n\n\
             failures:\n\n---- b stdout ----\ntest quoted ... ok\n\n\
             failures:\n    b\n\ntest result: FAILED."
        );

        let expected = [
            ("total::a".into(), Status::Passed),
            ("total::b".into(), Status::Failed),
            ("total::c".into(), Status::Skipped),
        ];
        assert_eq!(read(&output), expected);
    }

    #[test]
    fn a_program_that_crashes_fails_in_place_of_its_tests() {
        let output = format!("{START}running 2 tests\ntest a ... ok\nfatal: stack overflow");

        let crash = entries(&output).pop().unwrap().test;

        assert!(crash.is_failing_stand_in());
        assert!(crash.message.ends_with("stack overflow"));
    }

    #[test]
    fn another_harness_may_pad_its_names() {
        let output = format!("{START}test [ui] a      ... ok\ntest [ui] longer ... ok");

        assert_eq!(read(&output)[0].0, "total::a");
    }

    #[test]
    fn a_documentation_test_loses_its_line_number() {
        let output = "   Doc-tests shop\ntest src/lib.rs - add (line 12) ... ok\ntest result: ok.";

        assert_eq!(read(output)[0].0, "shop::src/lib.rs - add");
    }

    #[test]
    fn a_failed_build_has_its_errors_and_not_its_warnings() {
        let output = "warning: unused\n --> a.rs:1:1\n\n\
                      error[E0425]: no `total`\n --> b.rs:2:1\n\n\
                      error: could not compile `shop`";

        let build = entries(output).remove(0).test;

        assert!(
            build
                .message
                .starts_with("error[E0425]: no `total`\n --> b.rs:2:1")
        );
    }

    #[test]
    fn a_cargo_that_could_not_begin_reports_nothing() {
        assert!(read("error: no matching package named `itoa` found").is_empty());
    }
}
