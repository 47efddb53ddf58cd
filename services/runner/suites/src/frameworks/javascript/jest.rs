//! Jest: its own JSON, which needs no package to be added, and the JUnit of jest-junit.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};

use super::{
    scripts::Step,
    tool::{Tool, full_name, is_source_file, short_path},
};
use crate::{
    attempts::{Entry, Repeats},
    budget::Budget,
    junit::{Case, Context},
    project::Project,
    run::{Format, Status, Test},
};

pub const TOOL: Tool = Tool {
    name: "jest",
    default_command: "jest",
    find_in,
    dropped_flags: &[
        "--watch",
        "--watchAll",
        "--ci",
        "--json",
        "--onlyChanged",
        "--bail",
    ],
    dropped_options: &["--outputFile"],
    report_arguments: "--ci --json --outputFile={report}",
    format: Format::Jest,
};

/// The programs whose `test` command passes its arguments to Jest.
const WRAPPERS: &[&str] = &["react-scripts", "craco", "tsdx", "dts"];

/// What jest-junit calls a file that failed outside its tests.
const FILE_STAND_INS: &[&str] = &["Test suite failed to run", "Test execution failure"];

fn find_in(step: &Step) -> Option<usize> {
    let wrapped = step.position_of(WRAPPERS).map(|position| position + 1);
    let wrapped = wrapped.filter(|&next| step.words.get(next).is_some_and(|word| word == "test"));
    wrapped.or_else(|| step.position_of(&["jest"]))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Vec<FileResult>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FileResult {
    name: String,
    status: String,
    message: String,
    assertion_results: Vec<TestResult>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TestResult {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

/// [`Results`], of which only the number of tests is kept.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    #[serde(deserialize_with = "count_tests")]
    test_results: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FileOutline {
    /// Its elements have no size, so it takes no memory.
    assertion_results: Vec<IgnoredAny>,
}

/// A file with no tests counts as one, since it can become a stand-in.
fn count_tests<'de, D: Deserializer<'de>>(files: D) -> Result<usize, D::Error> {
    struct Counter;

    impl<'de> Visitor<'de> for Counter {
        type Value = usize;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a sequence")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut files: A) -> Result<usize, A::Error> {
            let mut count = 0;
            while let Some(file) = files.next_element::<FileOutline>()? {
                count += file.assertion_results.len().max(1);
            }
            Ok(count)
        }
    }

    files.deserialize_seq(Counter)
}

/// Reads what `jest --json` wrote. The error says what is wrong with it.
pub fn read_json(json: &str, project: &Project, budget: &mut Budget) -> Result<Vec<Entry>, String> {
    let malformed = |error| format!("it is not what `jest --json` writes: {error}");

    let outline: Outline = serde_json::from_str(json).map_err(malformed)?;
    budget.check_room_for(outline.test_results)?;
    let mut results: Results = serde_json::from_str(json).map_err(malformed)?;

    // Projects that share a file are not named, and come in the order in which they finished.
    results.test_results.sort_by_cached_key(|file| {
        let results = file.assertion_results.iter();
        let statuses: Vec<_> = results.map(|result| result.status.clone()).collect();
        (file.name.clone(), statuses)
    });

    let mut tests = Vec::new();
    for file in &results.test_results {
        let path = short_path(project, &file.name);
        let results = &file.assertion_results;
        for result in results {
            let test = test_of(result, path, project);
            budget.add(&test)?;
            tests.push(test);
        }

        let a_test_failed = results.iter().any(|result| result.status == "failed");
        if file.status == "failed" && !a_test_failed {
            let stand_in = Test {
                name: path.into(),
                status: Status::Failed,
                message: file.message.clone(),
                stands_in_for: Some(path.into()),
                ..Test::default()
            };
            budget.add(&stand_in)?;
            tests.push(stand_in);
        }
    }

    let repeats = Repeats::Namesakes;
    Ok(tests
        .into_iter()
        .map(|test| Entry { test, repeats })
        .collect())
}

fn test_of(result: &TestResult, path: &str, project: &Project) -> Test {
    let status = match result.status.as_str() {
        "passed" => Status::Passed,
        "failed" => Status::Failed,
        _ => Status::Skipped,
    };
    let titles = result.ancestor_titles.iter().chain([&result.title]);

    Test {
        name: full_name(project, path, titles.map(String::as_str)),
        status,
        message: result
            .failure_messages
            .as_deref()
            .unwrap_or_default()
            .join("\n"),
        ..Test::default()
    }
}

/// By default, jest-junit writes a test's groups and title twice, as its class and as its name.
pub fn read_case(context: &Context, case: &Case, project: &Project) -> Option<Entry> {
    let is_marked = |text: &str| FILE_STAND_INS.iter().any(|mark| text.contains(mark));
    let is_file = is_marked(&case.class) || is_marked(&case.name);
    let repeats_its_title = case.class == case.name && case.name.contains(' ');
    if context.title != "jest tests" && !is_file && !repeats_its_title {
        return None;
    }

    if is_file {
        let file = if is_source_file(&case.name) {
            &case.name
        } else {
            context.outermost_suite()
        };
        // The file's tests will be named after their groups, and need not mention the file.
        let name = full_name(project, file, []);
        return Some(Entry::from_case(case, name, Repeats::WorstCounts).standing_in_for(""));
    }

    let mut titles = vec![case.class.trim(), case.name.trim()];
    titles.dedup();
    let name = full_name(project, &case.file, titles);
    Some(Entry::from_case(case, name, Repeats::Namesakes))
}

/// By default, jest-junit leaves a file that did not load out of its report.
pub fn omits_a_file(output: &str, entries: &[Test]) -> bool {
    output.contains("Test suite failed to run") && !entries.iter().any(Test::is_failing_stand_in)
}
