//! Mocha, with its own `xunit` reporter or with mocha-junit-reporter.

use super::{
    scripts::Step,
    tool::{Tool, full_name},
};
use crate::{
    attempts::{Entry, Repeats},
    junit::{Case, Context},
    project::Project,
    run::{Format, Status},
};

pub const TOOL: Tool = Tool {
    name: "mocha",
    default_command: "mocha",
    find_in: |step: &Step| step.position_of(&["mocha", "_mocha", "ts-mocha"]),
    dropped_flags: &["--watch", "-w", "--bail", "-b"],
    dropped_options: &[
        "--reporter",
        "-R",
        "--reporter-option",
        "--reporter-options",
        "-O",
    ],
    report_arguments: "--reporter xunit --reporter-options output={report}",
    format: Format::Junit,
};

const REPORT_TITLE: &str = "Mocha Tests";

/// What the title of an entry holds when it is no test's.
const STAND_INS: &[&str] = &[
    r#""before all" hook"#,
    r#""before each" hook"#,
    r#""after all" hook"#,
    r#""after each" hook"#,
    "Uncaught error outside test suite",
];

/// A test that fails in this way has been listed once already, as passing.
const LATE_FAILURE: &str = "done() called multiple times";

pub fn read_case(context: &Context, case: &Case, project: &Project) -> Option<Entry> {
    // One reporter writes the groups as the class. The other writes them in the name.
    let (groups, title) = if context.outermost_suite() == REPORT_TITLE {
        (case.class.as_str(), case.name.as_str())
    } else if context.title == REPORT_TITLE {
        let groups = case.name.strip_suffix(&case.class);
        groups.map_or(("", &*case.name), |groups| (groups.trim(), &case.class))
    } else {
        return None;
    };

    let name = full_name(project, &case.file, [groups, title]);
    let entry = Entry::from_case(case, name, Repeats::Namesakes);
    let is_no_test =
        STAND_INS.iter().any(|mark| title.contains(mark)) || case.details.contains(LATE_FAILURE);
    if case.status != Status::Failed || !is_no_test {
        return Some(entry);
    }

    // Nested groups are joined with spaces, so a hook's group cannot be found in its tests' names.
    let file = full_name(project, &case.file, []);
    if file.is_empty() && context.outermost_suite() == REPORT_TITLE {
        return Some(entry.standing_in_for(REPORT_TITLE));
    }
    Some(entry.standing_in_for(&file))
}
