//! Writes a recipe out as a task file that a person can read and edit.

use std::collections::HashSet;

use muster_suites::{
    Format, Project,
    frameworks::{Detected, SuiteCommand},
    globs,
};
use toml::Value;

/// Up to this many test files are protected by name. A diff check takes at most 100 globs.
const MAX_NAMED_TEST_FILES: usize = 70;

/// An obligation's id may be 60 characters long, with the number that makes it unique.
const MAX_ID_CHARS: usize = 50;

const SUITE_ID: &str = "tests";
const SCOPE_ID: &str = "scope";

pub struct TaskFile<'a> {
    pub title: &'a str,
    pub repo: &'a str,
    pub project: &'a Project,
    pub detected: &'a Detected,
    pub must_fix: &'a [String],
    pub allow_failing: bool,
}

impl TaskFile<'_> {
    pub fn text(&self) -> String {
        let recipe = &self.detected.recipe;
        let mut ids = HashSet::from([SCOPE_ID.to_owned()]);
        let mut lines = self.header();

        for (number, suite) in recipe.suites.iter().enumerate() {
            lines.extend(obligation(&unused_id(SUITE_ID, &mut ids), "tests"));
            lines.extend(self.suite(suite, number == 0));
        }
        for linter in &recipe.linters {
            lines.extend(obligation(&unused_id(&linter.name, &mut ids), "command"));
            lines.push(setting("run", &linter.run));
        }

        lines.extend(obligation(SCOPE_ID, "diff"));
        lines.push(
            "# Code under test can forge its own results, and these are the easy ways.".into(),
        );
        lines.push("# Take out what the work has to change.".into());
        lines.push("protected = [".into());
        for glob in self.protected_globs() {
            lines.push(format!("    {},", Value::from(glob)));
        }
        lines.push("]\n".into());
        lines.join("\n")
    }

    fn header(&self) -> Vec<String> {
        let mut lines = vec![
            setting("title", self.title),
            "# Where the runner fetches from. A runner on another machine needs a URL.".into(),
            setting("repo", self.repo),
        ];
        if !self.project.dir().is_empty() {
            lines.push("# The folder in which the setup and the checks run.".into());
            lines.push(setting("dir", self.project.dir()));
        }

        lines.push("# Runs before the checks, with the network.".into());
        lines.push(setting("setup", &self.detected.recipe.setup.join(" &&\n")));
        lines
    }

    fn suite(&self, suite: &SuiteCommand, is_first: bool) -> Vec<String> {
        let mut lines = vec![setting("run", &suite.run), setting("report", &suite.report)];
        match suite.format {
            Format::Junit => {}
            Format::Cargo => lines.push(setting("format", "cargo")),
            Format::Go => lines.push(setting("format", "go")),
            Format::Jest => lines.push(setting("format", "jest")),
        }

        if is_first {
            lines.push("# The tests that fail now and must pass afterwards.".into());
            lines.push("# With none, any commit passes if the suite already does.".into());
            lines.push(format!(
                "must_fix = {}",
                Value::from(self.must_fix.to_vec())
            ));
        }
        if self.allow_failing {
            lines.push("tolerate_baseline_failures = true".into());
        }
        lines
    }

    /// The globs, from the repository's root, of the files that the work must not change.
    ///
    /// Tests are named one by one where that fits, which leaves the agent free to add new ones.
    fn protected_globs(&self) -> Vec<String> {
        let framework = self.detected.framework;
        let mut protected = Vec::new();

        for glob in [
            framework.settings,
            framework.manifests,
            framework.lock_files,
        ]
        .concat()
        {
            match glob.strip_prefix('/') {
                Some(relative) => protected.push(self.in_dir(relative)),
                None => protected.push(glob.into()),
            }
        }

        let test_files = self.project.matching(framework.test_files);
        if test_files.len() <= MAX_NAMED_TEST_FILES {
            protected.extend(test_files.iter().map(|path| self.in_dir(&literal(path))));
        } else {
            let patterns = framework.test_files.iter();
            protected.extend(patterns.map(|pattern| self.in_dir(&globs::anchor(pattern))));
        }
        protected
    }

    fn in_dir(&self, glob: &str) -> String {
        match self.project.dir() {
            "" => format!("/{glob}"),
            dir => format!("/{}/{glob}", literal(dir)),
        }
    }
}

/// A glob that matches a path, with `?` for each bracket, brace or backslash.
fn literal(path: &str) -> String {
    path.replace(['[', ']', '{', '}', '\\'], "?")
}

fn setting(key: &str, value: &str) -> String {
    format!("{key} = {}", Value::from(value))
}

/// The lines that begin an obligation with a check of this kind.
fn obligation(id: &str, kind: &str) -> [String; 5] {
    [
        String::new(),
        "[[obligations]]".into(),
        setting("id", id),
        String::new(),
        format!("[obligations.{kind}]"),
    ]
}

/// An id like `name` that is not among `used`, to which it is added.
fn unused_id(name: &str, used: &mut HashSet<String>) -> String {
    let is_plain = |character: &char| character.is_ascii_alphanumeric() || *character == '-';
    let mut stem: String = name.chars().filter(is_plain).take(MAX_ID_CHARS).collect();
    if stem.is_empty() {
        stem = "check".into();
    }

    let mut id = stem.clone();
    let mut number = 1;
    while !used.insert(id.clone()) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use muster_suites::frameworks;

    use super::*;

    const TITLE: &str = "Say \"hi\"\n[now]";

    fn go_task(dir: &str, files: Vec<String>) -> toml::Table {
        let project = Project::new(Path::new("/nonexistent"), dir, files);
        let task_file = TaskFile {
            title: TITLE,
            repo: "/repo",
            project: &project,
            detected: &frameworks::detect(&project, frameworks::ALL).unwrap(),
            must_fix: &["it's \"a\"".into()],
            allow_failing: true,
        };
        task_file.text().parse().unwrap()
    }

    fn protected(task: &toml::Table) -> Vec<&str> {
        let globs = task["obligations"][1]["diff"]["protected"].as_array();
        globs.unwrap().iter().filter_map(Value::as_str).collect()
    }

    #[test]
    fn the_task_file_is_toml_whatever_it_is_given() {
        let task = go_task("", vec!["go.mod".into()]);

        let tests = &task["obligations"][0]["tests"];
        assert_eq!(task["title"].as_str(), Some(TITLE));
        assert_eq!(tests["must_fix"][0].as_str(), Some("it's \"a\""));
        assert_eq!(tests["tolerate_baseline_failures"].as_bool(), Some(true));
    }

    #[test]
    fn a_few_tests_are_protected_by_name_from_the_root() {
        let files = ["api/go.mod", "api/[id]_test.go", "web/a_test.go"];

        let task = go_task("api/", files.map(String::from).into());

        assert_eq!(task["dir"].as_str(), Some("api"));
        assert_eq!(protected(&task), ["go.mod", "go.work", "/api/?id?_test.go"]);
    }

    #[test]
    fn many_tests_are_protected_by_pattern() {
        let tests = (0..=MAX_NAMED_TEST_FILES).map(|number| format!("{number}_test.go"));

        let task = go_task("", tests.chain(["go.mod".into()]).collect());

        assert_eq!(protected(&task)[2..], ["/**/*_test.go", "/**/testdata"]);
    }

    #[test]
    fn an_id_is_used_once() {
        let mut used = HashSet::new();

        let ids = ["tsc", "tsc", "("].map(|name| unused_id(name, &mut used));

        assert_eq!(ids, ["tsc", "tsc-2", "check"]);
    }
}
