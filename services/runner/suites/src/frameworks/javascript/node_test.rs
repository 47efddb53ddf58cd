//! node:test, with its own JUnit reporter.

use std::collections::HashSet;

use super::{
    scripts::Step,
    tool::{Tool, full_name, is_source_file},
};
use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    project::Project,
    run::{Format, OutsideError, Status, Test},
};

pub const TOOL: Tool = Tool {
    name: "node:test",
    default_command: "node --test",
    find_in,
    dropped_flags: &["--watch"],
    dropped_options: &["--test-reporter", "--test-reporter-destination"],
    // Why a file did not load is only in the output.
    report_arguments: "--test-reporter=spec --test-reporter-destination=stdout \
                       --test-reporter=junit --test-reporter-destination={report}",
    format: Format::Junit,
};

/// The class of every test.
const CLASS: &str = "test";

fn find_in(step: &Step) -> Option<usize> {
    let program = step.position_of(&["node", "tsx"])?;
    let has_flag = step.words[program..].iter().any(|word| word == "--test");
    has_flag.then_some(program)
}

/// Groups are nested suites. A file is listed as a test when it fails as a whole, or has no tests.
pub fn read_case(context: &Context, case: &Case, project: &Project) -> Option<Entry> {
    if case.class != CLASS {
        return None;
    }

    if context.suites.is_empty() && is_source_file(&case.name) && !case.name.contains(' ') {
        return Some(read_file(case, project));
    }

    let titles = context.suites.iter().chain([&case.name]);
    let name = full_name(project, &case.file, titles.map(String::as_str));
    let mut entry = Entry::from_case(case, name, Repeats::Namesakes);
    entry.test.message = without_wrapper(&entry.test.message).into();
    if case.skip_type == "todo" && case.status == Status::Failed {
        entry.test.status = Status::ExpectedFailure;
    }
    Some(entry)
}

fn read_file(case: &Case, project: &Project) -> Entry {
    let file = full_name(project, &case.name, []);
    let mut entry = Entry::from_case(case, file.clone(), Repeats::WorstCounts);
    // It says only "test failed".
    entry.test.message.clear();

    // A plain script is a test, which passes by exiting with 0.
    let is_plain_script = project.has(&file) && !project.read(&file).contains("node:test");
    if is_plain_script && case.status == Status::Passed {
        return entry;
    }
    if is_plain_script {
        entry.test.message = format!("{file} exited with an error.");
        return entry;
    }
    // Before Node 22, a test does not name its file.
    let scope = if case.file.is_empty() { "" } else { &file };
    entry.standing_in_for(scope)
}

/// The test's own error, without the one that node:test wraps it in.
fn without_wrapper(message: &str) -> &str {
    match message.split_once("  cause: ") {
        Some((_, cause)) if cause.contains("\n      at ") => cause,
        _ => message,
    }
}

/// The failures that the output lists and the report does not. A test with subtests is written as a
/// suite, which has no place for a failure of its own or of its `after` hook.
pub fn unreported_failures(output: &str, entries: &[Test]) -> Vec<OutsideError> {
    let Some((_, listing)) = output.rsplit_once("✖ failing tests:") else {
        return Vec::new();
    };
    let broken = entries.iter().filter(|entry| entry.status.is_broken());
    let reported: HashSet<_> = broken.map(|entry| last_title(&entry.name)).collect();

    let mut errors = Vec::new();
    for failure in listing.split("\n✖ ").skip(1) {
        let (heading, message) = failure.split_once('\n').unwrap_or((failure, ""));
        let title = heading
            .rsplit_once(" (")
            .map_or(heading, |(title, _)| title);

        if !reported.contains(&last_title(title)) && !is_source_file(title) {
            errors.push(OutsideError {
                kind: format!("{title} failed around its subtests"),
                message: message
                    .split("\ntest at ")
                    .next()
                    .unwrap_or_default()
                    .into(),
            });
        }
    }
    errors
}

/// The report and the output escape a title differently, so only its letters and digits are taken.
fn last_title(name: &str) -> String {
    let title = name
        .rsplit(" > ")
        .next()
        .unwrap_or_default()
        .replace("&quot;", "");
    title.replace(|character: char| !character.is_alphanumeric(), "")
}
