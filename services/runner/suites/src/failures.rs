//! Describes failures so that they can be repaired: each with its test, its place and its message.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    project::Project,
    run::Test,
    text::{first_chars, pattern},
};

const MAX_FAILURES: usize = 12;
/// How many of the first lines of a long message are shown, and how many of its last.
const HEAD_LINES: usize = 20;
const TAIL_LINES: usize = 6;
const MAX_LINE_CHARS: usize = 300;
const MAX_PATH_STARTS: usize = 6;

/// A file and a line, as in `a.js:5`, `File "a.py", line 5` and `A.java:[5,9]`.
static PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w@+./-]+\.\w+)(?::\[?|", line )(\d+)"#));

/// A frame of a stack trace.
static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(at |❯ ).*[):\d]\s*[{,]?$"));

/// A path that lies in one of these is a dependency's, whatever its name.
const FOREIGN_FOLDERS: &[&str] = &["node_modules/", "site-packages/", "/.cargo/", "/rustc/"];

/// Something that went wrong, under the name of its test.
pub struct Failure<'a> {
    pub name: &'a str,
    pub message: &'a str,
}

impl<'a> From<&'a Test> for Failure<'a> {
    fn from(test: &'a Test) -> Self {
        Failure {
            name: &test.name,
            message: &test.message,
        }
    }
}

/// `None` if no failure has a message, in which case the command's output says more.
pub fn describe(mut failures: Vec<Failure<'_>>, project: &Project) -> Option<String> {
    // A parent that only failed because its subtests did has no message.
    failures.sort_by_key(|failure| failure.message.is_empty());

    failures.first().filter(|first| !first.message.is_empty())?;

    let mut lines = Vec::new();
    let mut previous_message = None;
    for failure in failures.iter().take(MAX_FAILURES) {
        lines.push(first_chars(failure.name, MAX_LINE_CHARS).to_owned());
        if let Some(place) = place(failure, project) {
            lines.push(format!("  at {place}"));
        }

        if previous_message == Some(failure.message) && !failure.message.is_empty() {
            lines.push("  (as above)".into());
        } else {
            lines.extend(message_lines(failure, project));
        }
        previous_message = Some(failure.message);
    }

    if failures.len() > MAX_FAILURES {
        lines.push(format!("and {} more", failures.len() - MAX_FAILURES));
    }
    Some(lines.join("\n"))
}

/// The first line of the project's own files that a failure's message names.
fn place(failure: &Failure<'_>, project: &Project) -> Option<String> {
    first_place(failure.message, failure.name, project)
}

fn first_place(text: &str, test_name: &str, project: &Project) -> Option<String> {
    PLACE.captures_iter(text).find_map(|found| {
        let mention = found.get(1)?;
        if FOREIGN_FOLDERS
            .iter()
            .any(|name| mention.as_str().contains(name))
        {
            return None;
        }
        let file = project
            .locate(mention.as_str(), test_name)
            .or_else(|| locate_unusual_path(&text[..mention.end()], project))?;
        Some(format!("{file}:{}", &found[2]))
    })
}

/// A path with a space or a bracket in it has no clear start. So this takes the text that ends in
/// it, and tries each start.
fn locate_unusual_path<'a>(text: &str, project: &'a Project) -> Option<&'a str> {
    let line = text.rsplit('\n').next()?.replace("%20", " ");
    let starts = line.rmatch_indices([' ', '(', '"']).map(|(at, _)| at + 1);

    let mut paths = starts
        .chain([0])
        .map(|start| &line[start..])
        .take(MAX_PATH_STARTS);
    paths.find_map(|path| project.locate(path, "").filter(|_| path.contains('/')))
}

/// The message, indented, without the frames of other people's code.
fn message_lines(failure: &Failure<'_>, project: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    for line in failure.message.lines() {
        let is_foreign = FRAME.is_match(line) && first_place(line, failure.name, project).is_none();
        if !is_foreign && !line.trim().is_empty() {
            let line = line
                .replace("file:///checkout/", "")
                .replace("/checkout/", "");
            lines.push(format!("  {}", first_chars(&line, MAX_LINE_CHARS)));
        }
    }

    if lines.len() > HEAD_LINES + TAIL_LINES {
        lines.splice(HEAD_LINES..lines.len() - TAIL_LINES, ["  …".to_owned()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tracking;

    fn described(message: &str) -> String {
        let project = tracking(&[
            "index.js",
            "test/a.js",
            "my app/[id]/a.js",
            "src/test/java/ShopTest.java",
        ]);
        let name = "adds";
        describe(vec![Failure { name, message }], &project).unwrap()
    }

    #[test]
    fn the_place_is_in_the_project_and_other_frames_are_left_out() {
        let message = "\
Error: 1 is not 5
    at equal (/checkout/node_modules/chai/index.js:9:1)
    at run (file:///checkout/test/a.js:5:3)
    at Test.run (node:internal/test_runner/test:796:25)";

        let expected = "adds\n  at test/a.js:5\n  Error: 1 is not 5\n      at run (test/a.js:5:3)";
        assert_eq!(described(message), expected);
    }

    #[test]
    fn a_java_frame_is_given_its_whole_path() {
        let text = described("failed\n\tat ShopTest.adds(ShopTest.java:12)");

        assert!(
            text.contains("  at src/test/java/ShopTest.java:12\n"),
            "{text}"
        );
    }

    #[test]
    fn a_path_may_have_spaces_and_brackets() {
        let text = described("failed\n    at run (/checkout/my app/[id]/a.js:7:1)");

        assert!(text.contains("  at my app/[id]/a.js:7\n"), "{text}");
    }

    #[test]
    fn a_long_message_keeps_its_start_and_its_end() {
        let text = described(&format!("start\n{}end", "more\n".repeat(500)));

        assert!(text.starts_with("adds\n  start\n"));
        assert!(text.ends_with("\n  end"));
        assert_eq!(text.lines().count(), 2 + HEAD_LINES + TAIL_LINES);
    }
}
