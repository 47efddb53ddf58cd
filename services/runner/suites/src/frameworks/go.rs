//! Go: the events of `go test -json`, and the JUnit of gotestsum and go-junit-report.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::framework::{Framework, Recipe, SuiteCommand};
use crate::{
    attempts::{Entry, Repeats},
    budget::Budget,
    junit::{Case, Context},
    project::Project,
    run::{Format, OutsideError, Status, Test},
    text::join_parts,
};

pub const FRAMEWORK: Framework = Framework {
    name: "go",
    test_files: &["*_test.go", "testdata"],
    settings: &[],
    manifests: &["go.mod", "go.work"],
    recipe,
};

const REPORT: &str = "go-test.json";

/// A check can write only to its checkout, where Go passes over a folder with a dot.
const BUILD_CACHE: &str = r#"GOCACHE="$PWD/.cache/go""#;

/// The names under which the JUnit writers list a package that failed as a whole.
const PACKAGE_STAND_INS: &[&str] = &["TestMain", "[build failed]", "[setup failed]", "Failure"];

/// The lines that only say which test is running.
const FRAMING: &[&str] = &["=== ", "--- FAIL", "--- PASS", "--- SKIP"];

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    let packages = if project.has("go.work") {
        "$(go list -m -f '{{.Dir}}/...')"
    } else if project.has("go.mod") {
        "./..."
    } else {
        return None;
    };

    Some(Ok(Recipe {
        found: vec!["Found Go.".into()],
        test_file_count: project.matching(&["*_test.go"]).len(),
        setup: vec![
            "go mod download".into(),
            // This builds the tests and runs none. Go rebuilds whatever changes later.
            format!("{{ {BUILD_CACHE} go test -exec=true {packages} >/dev/null || true; }}"),
        ],
        setup_inputs: &["go.mod", "go.sum", "go.work", "go.work.sum"],
        own_setup_inputs: Vec::new(),
        suites: vec![SuiteCommand {
            run: format!("{BUILD_CACHE} go test -json -count=1 {packages} > {REPORT} 2>&1"),
            report: REPORT.into(),
            format: Format::Go,
        }],
        linters: Vec::new(),
    }))
}

pub fn read_case(context: &Context, case: &Case, _: &Project) -> Option<Entry> {
    let is_go = context.properties.iter().any(|name| name == "go.version");
    let is_package = PACKAGE_STAND_INS.contains(&case.name.as_str());
    if !is_go && !is_package {
        return None;
    }

    let package = context.outermost_suite();
    if is_package && case.status == Status::Failed {
        let name = join_parts([package, &case.name], ".");
        return Some(Entry::from_case(case, name, Repeats::Retries).standing_in_for(package));
    }

    let name = join_parts([&*case.class, &case.name], ".");
    let mut entry = Entry::from_case(case, name, Repeats::Retries);
    if case.status == Status::Failed && !case.details.trim().is_empty() {
        entry.test.message = without_framing(&case.details);
    }
    Some(entry)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

#[derive(Default)]
struct Package {
    /// A test counts as failed from its start until an event says otherwise.
    tests: Vec<Test>,
    /// The position of the latest attempt at each test.
    latest: HashMap<String, usize>,
    /// The positions of the tests that have started and not ended.
    unfinished: HashSet<usize>,
    /// What was printed outside any test.
    output: String,
    has_failed: bool,
}

#[derive(Default)]
pub struct Events {
    pub entries: Vec<Entry>,
    pub outside_errors: Vec<OutsideError>,
    /// A package's program ended in the middle of a test.
    pub stopped_early: bool,
}

/// Reads what `go test -json` printed, with its standard error.
pub fn read_events(text: &str, project: &Project, budget: &mut Budget) -> Result<Events, String> {
    let mut packages = BTreeMap::<String, Package>::new();
    let mut build_output = String::new();
    let mut started = 0;

    for line in text.lines() {
        match serde_json::from_str::<Event>(line) {
            Ok(event) if event.action == "build-output" => build_output += &event.output,
            Ok(event) => {
                if event.action == "run" {
                    started += 1;
                    budget.check_room_for(started)?;
                }
                packages
                    .entry(event.package.clone())
                    .or_default()
                    .add(event);
            }
            // Before Go 1.24, the compiler's errors and their verdict are plain text.
            Err(_) => match line
                .strip_prefix("FAIL\t")
                .and_then(|rest| rest.split(' ').next())
            {
                Some(name) => packages.entry(name.into()).or_default().has_failed = true,
                None => build_output += &format!("{line}\n"),
            },
        }
    }

    let mut events = Events::default();
    for (name, package) in packages {
        let first_new = events.entries.len();
        events.add_package(&name, package, &build_output, project);
        for entry in &events.entries[first_new..] {
            budget.add(&entry.test)?;
        }
    }
    Ok(events)
}

impl Package {
    fn add(&mut self, event: Event) {
        if event.test.is_empty() {
            self.output += &event.output;
            self.has_failed |= event.action == "fail";
            // A benchmark has no event for its end, and a test's own output can hide one.
            if event.action == "pass" {
                for position in self.unfinished.drain() {
                    self.tests[position].status = Status::Passed;
                }
            }
            return;
        }

        if event.action == "run" {
            self.unfinished.insert(self.tests.len());
            self.latest.insert(event.test.clone(), self.tests.len());
            self.tests.push(Test {
                name: format!("{}.{}", event.package, event.test),
                suite: event.package,
                status: Status::Failed,
                ..Test::default()
            });
        }
        let Some(&position) = self.latest.get(&event.test) else {
            return;
        };

        if matches!(event.action.as_str(), "pass" | "fail" | "skip") {
            self.unfinished.remove(&position);
        }
        let test = &mut self.tests[position];
        match event.action.as_str() {
            "output" => test.message += &event.output,
            "pass" => test.status = Status::Passed,
            "skip" => test.status = Status::Skipped,
            _ => {}
        }
    }
}

impl Events {
    fn add_package(&mut self, name: &str, package: Package, build_output: &str, project: &Project) {
        self.stopped_early |= !package.unfinished.is_empty();

        let mut tests = package.tests;
        for test in &mut tests {
            test.message = match test.status {
                Status::Failed => without_framing(&test.message),
                _ => String::new(),
            };
        }

        if package.has_failed && !tests.iter().any(Test::is_failing) {
            let message = join_parts([build_output.trim(), package.output.trim()], "\n");
            if has_test_files(name, project) {
                tests.push(Test {
                    suite: name.into(),
                    name: name.into(),
                    status: Status::Failed,
                    message,
                    stands_in_for: Some(name.into()),
                    ..Test::default()
                });
            } else {
                let kind = format!("{name} does not build");
                self.outside_errors.push(OutsideError { kind, message });
            }
        }

        let repeats = Repeats::Retries;
        let entries = tests.into_iter().map(|test| Entry { test, repeats });
        self.entries.extend(entries);
    }
}

/// Whether a package has tests. Its folder is the longest that its import path ends in.
fn has_test_files(package: &str, project: &Project) -> bool {
    fn folder_of(path: &str) -> &str {
        path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    let sources = project.matching(&["*.go"]);
    let folder = sources
        .iter()
        .map(|path| folder_of(path))
        .filter(|folder| folder.is_empty() || package.ends_with(&format!("/{folder}")))
        .max_by_key(|folder| folder.len());

    let mut tests = sources.iter().filter(|path| path.ends_with("_test.go"));
    folder.is_none_or(|folder| tests.any(|path| folder_of(path) == folder))
}

fn without_framing(output: &str) -> String {
    let is_framing = |line: &str| {
        FRAMING
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let lines: Vec<_> = output.lines().filter(|line| !is_framing(line)).collect();
    lines.join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tracking;

    fn read(text: &str, project: &Project) -> Events {
        read_events(text, project, &mut Budget::default()).unwrap()
    }

    #[test]
    fn a_test_that_never_ends_has_failed() {
        let events = r#"{"Action":"run","Package":"shop","Test":"TestA"}
{"Action":"output","Package":"shop","Test":"TestA","Output":"=== RUN   TestA\n"}
{"Action":"output","Package":"shop","Test":"TestA","Output":"panic: test timed out\n"}
{"Action":"fail","Package":"shop"}"#;

        let entries = read(events, &Project::default()).entries;

        assert_eq!(entries.len(), 1);
        assert!(entries[0].test.is_failing());
        assert_eq!(entries[0].test.message, "panic: test timed out");
    }

    #[test]
    fn a_test_with_no_end_has_passed_if_its_package_has() {
        let events = r#"{"Action":"run","Package":"shop","Test":"TestA"}
{"Action":"pass","Package":"shop"}"#;

        let events = read(events, &Project::default());

        assert_eq!(events.entries[0].test.status, Status::Passed);
        assert!(!events.stopped_early);
    }

    #[test]
    fn a_failed_build_is_read_in_its_old_form_and_in_its_new() {
        let old = "./a_test.go:6:5: undefined: Total\nFAIL\tshop [build failed]\n";
        let new = r#"{"Action":"build-output","Output":"./a_test.go:6:5: undefined: Total\n"}
{"Action":"build-fail","ImportPath":"shop [shop.test]"}
{"Action":"fail","Package":"shop"}"#;

        for events in [old, new] {
            let entries = read(events, &tracking(&["a_test.go"])).entries;

            assert_eq!(entries.len(), 1);
            assert!(entries[0].test.is_failing_stand_in());
            assert_eq!(entries[0].test.message, "./a_test.go:6:5: undefined: Total");
        }
    }

    #[test]
    fn a_package_with_no_tests_stands_in_for_none() {
        let project = tracking(&["a_test.go", "cmd/main.go"]);

        let events = read("FAIL\tshop/cmd [build failed]", &project);

        assert!(events.entries.is_empty());
        assert_eq!(events.outside_errors[0].kind, "shop/cmd does not build");
    }
}
