//! Bun's own test runner, with its JUnit reporter.

use super::{
    scripts::Step,
    tool::{Tool, full_name},
};
use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    project::Project,
    run::Format,
};

pub const TOOL: Tool = Tool {
    name: "bun test",
    default_command: "bun test",
    find_in,
    dropped_flags: &["--watch", "--bail"],
    dropped_options: &["--reporter", "--reporter-outfile"],
    report_arguments: "--reporter=junit --reporter-outfile={report}",
    format: Format::Junit,
};

fn find_in(step: &Step) -> Option<usize> {
    let next = step.position_of(&["bun"])? + 1;
    (step.words.get(next)? == "test").then_some(next)
}

/// The outermost suite is the file, and the rest are groups.
pub fn read_case(context: &Context, case: &Case, project: &Project) -> Option<Entry> {
    if context.title != "bun test" {
        return None;
    }
    let titles = context.suites.iter().skip(1).chain([&case.name]);
    let name = full_name(
        project,
        context.outermost_suite(),
        titles.map(String::as_str),
    );
    Some(Entry::from_case(case, name, Repeats::Namesakes))
}
