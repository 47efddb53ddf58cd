//! Vitest, with its own JUnit reporter.

use super::{
    scripts::Step,
    tool::{Tool, full_name, is_source_file},
};
use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    project::Project,
    run::Format,
};

pub const TOOL: Tool = Tool {
    name: "vitest",
    default_command: "vitest",
    find_in: |step: &Step| step.position_of(&["vitest"]),
    dropped_flags: &[
        "run", "--run", "watch", "dev", "--watch", "-w", "--ui", "--bail",
    ],
    dropped_options: &["--reporter", "--outputFile"],
    // Only the default reporter tells of an unhandled error, which fails the run.
    report_arguments: "run --reporter=default --reporter=junit --outputFile.junit={report}",
    format: Format::Junit,
};

/// A test's class is its file, and its name has its groups. A file that did not load is its own
/// only test.
pub fn read_case(_: &Context, case: &Case, project: &Project) -> Option<Entry> {
    if !is_source_file(&case.class) {
        return None;
    }

    if case.name == case.class {
        let file = full_name(project, &case.class, []);
        return Some(
            Entry::from_case(case, file.clone(), Repeats::WorstCounts).standing_in_for(&file),
        );
    }
    let name = full_name(project, &case.class, [case.name.as_str()]);
    Some(Entry::from_case(case, name, Repeats::Namesakes))
}
