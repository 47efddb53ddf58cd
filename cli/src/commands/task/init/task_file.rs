//! Writes a recipe out as a task file that a person can read and edit.

use std::collections::HashSet;

use muster_suites::{
    Format, Project,
    frameworks::{Detected, SuiteCommand},
};
use toml::Value;

/// An obligation's id may be 60 characters long, with the number that makes it unique.
const MAX_ID_CHARS: usize = 50;

const SUITE_ID: &str = "tests";

pub struct TaskFile<'a> {
    pub title: &'a str,
    pub repo: &'a str,
    /// The branch from whose merge base a claim is judged.
    pub follows: Option<&'a str>,
    pub project: &'a Project,
    pub detected: &'a Detected,
    pub must_fix: &'a [String],
    pub allow_failing: bool,
    pub proof: bool,
}

impl TaskFile<'_> {
    pub fn text(&self) -> String {
        let recipe = &self.detected.recipe;
        let mut ids = HashSet::new();
        let mut lines = self.header();

        for (number, suite) in recipe.suites.iter().enumerate() {
            lines.extend(obligation(&unused_id(SUITE_ID, &mut ids), "tests"));
            lines.extend(self.suite(suite, number == 0));
        }
        for linter in &recipe.linters {
            lines.extend(obligation(&unused_id(&linter.name, &mut ids), "command"));
            lines.push(setting("run", &linter.run));
        }

        lines.join("\n") + "\n"
    }

    fn header(&self) -> Vec<String> {
        let mut lines = vec![
            setting("title", self.title),
            "# Where the runner fetches from. A runner on another machine needs a URL.".into(),
            setting("repo", self.repo),
        ];
        if let Some(branch) = self.follows {
            lines.push("# A claim is judged from its merge base with this branch.".into());
            lines.push("# The agent must not be able to push to it.".into());
            lines.push(setting("ref", branch));
            lines.push("follow_ref = true".into());
        }
        if !self.project.dir().is_empty() {
            lines.push("# The folder in which the setup and the checks run.".into());
            lines.push(setting("dir", self.project.dir()));
        }

        lines.push("# Runs before the checks, with the network.".into());
        lines.push(setting("setup", &self.detected.recipe.setup.join(" &&\n")));

        let recipe = &self.detected.recipe;
        if !recipe.setup_inputs.is_empty() {
            let usual = recipe.setup_inputs.iter().map(ToString::to_string);
            let own = recipe.own_setup_inputs.iter();
            let own = own.map(|path| self.in_dir(&literal(path)));
            lines.push("# While these are unchanged, the setup is not run again.".into());
            lines.push(list("setup_inputs", usual.chain(own)));
        }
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
            lines.push(format!(
                "must_fix = {}",
                Value::from(self.must_fix.to_vec())
            ));
        }
        if self.allow_failing {
            lines.push("tolerate_baseline_failures = true".into());
        }
        if is_first {
            lines
                .push("# Whether some test must fail without the change, and pass with it.".into());
            lines.push(format!("proof = {}", self.proof));
        }

        lines.push("# The work may change these, and is also tried with them as they were.".into());
        lines.push(list("test_files", self.test_files()));
        lines
    }

    /// The globs, from the repository's root, of the tests and of all that can change how they run.
    fn test_files(&self) -> impl Iterator<Item = String> {
        let globs = self.detected.test_files.iter();
        let usual = globs.map(|glob| match glob.strip_prefix('/') {
            Some(relative) => self.in_dir(relative),
            None => glob.into(),
        });
        let helpers = self.detected.helpers.iter();
        usual.chain(helpers.map(|path| self.in_dir(path)))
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

fn list(key: &str, values: impl Iterator<Item = String>) -> String {
    let lines = values.map(|value| format!("    {},\n", Value::from(value)));
    format!("{key} = [\n{}]", lines.collect::<String>())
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
            follows: None,
            project: &project,
            detected: &frameworks::detect(&project, frameworks::ALL).unwrap(),
            must_fix: &["it's \"a\"".into()],
            allow_failing: true,
            proof: true,
        };
        task_file.text().parse().unwrap()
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
    fn a_project_in_a_folder_names_it_and_its_test_files() {
        let task = go_task("api/", vec!["api/go.mod".into()]);

        let tests = &task["obligations"][0]["tests"];
        assert_eq!(task["dir"].as_str(), Some("api"));
        assert_eq!(
            tests["test_files"],
            Value::from(vec!["*_test.go", "testdata"])
        );
        assert_eq!(tests["proof"].as_bool(), Some(true));
    }

    #[test]
    fn an_id_is_used_once() {
        let mut used = HashSet::new();

        let ids = ["tsc", "tsc", "("].map(|name| unused_id(name, &mut used));

        assert_eq!(ids, ["tsc", "tsc-2", "check"]);
    }
}
