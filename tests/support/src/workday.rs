//! An owner and an agent at one repository, who use nothing but the command line.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    app::TestApp,
    files::json_file,
    json::with_fields,
    repo::Repo,
    terminal::{NEEDS_REPAIR, SUCCESS, Terminal},
};

/// Each file is a path and its content.
pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct Workday {
    pub app: TestApp,
    pub repo: Repo,
    pub terminal: Terminal,
}

impl Workday {
    /// Starts `muster up` with its runner, beside a new repository of these files.
    pub async fn new(files: Files<'_>) -> Self {
        Workday::in_repo(Repo::new(files), "").await
    }

    pub async fn in_repo(repo: Repo, runner_config: &str) -> Self {
        let app = TestApp::with_runner(runner_config).await;
        let terminal = Terminal::new(&app, &repo);
        Workday {
            app,
            repo,
            terminal,
        }
    }

    /// Runs `task init` with these arguments, `task new` and `task take`. It returns what the first
    /// two printed.
    pub async fn init(&self, arguments: &[&str]) -> String {
        let init = [&["task", "init"], arguments].concat();
        let found = self.terminal.run_args(&init, SUCCESS).await;
        found + &self.create_and_take("muster-task.toml").await
    }

    /// Creates and takes a task on the repository, and returns what `task new` printed.
    pub async fn start(&self, policy: Value) -> String {
        self.create_and_take(&self.task_file(policy)).await
    }

    /// As [`Workday::start`], for a task with one check of this kind.
    pub async fn start_check(&self, kind: &str, check: Value) -> String {
        let obligation = json!({"id": "it", kind: check});
        self.start(json!({"obligations": [obligation]})).await
    }

    /// Writes a task file. A title or a repo in `policy` wins.
    pub fn task_file(&self, policy: Value) -> String {
        let defaults = json!({"title": "Fix it", "repo": self.repo.dir});
        json_file(&with_fields(defaults, policy))
    }

    /// Commits the files, runs `task done`, asserts its exit status, and returns what it printed.
    pub async fn done(&self, files: Files<'_>, exit: i32) -> String {
        self.repo.commit(files);
        self.terminal.run("muster task done", exit).await
    }

    /// Asserts that a claim with no fix is returned, with all of these words and no colour code.
    pub async fn assert_returned_with(&self, words: &[&str]) {
        let output = self.done(&[("NOTES", "nearly")], NEEDS_REPAIR).await;

        assert_has(&output, words);
        assert!(!output.contains(['\u{1b}', '\u{fffd}']), "{output}");
    }

    async fn create_and_take(&self, file: &str) -> String {
        let terminal = &self.terminal;
        let created = terminal.run_args(&["task", "new", file], SUCCESS).await;
        terminal
            .run("muster task take --register agent", SUCCESS)
            .await;
        created
    }
}

#[track_caller]
pub fn assert_has(output: &str, words: &[&str]) {
    for word in words {
        assert!(output.contains(word), "no {word:?} in:\n{output}");
    }
}

/// The field with which a new task seals these files.
pub fn sealed_files(files: Files<'_>) -> Value {
    let encode = |(path, content): &(&str, &str)| {
        let content = BASE64_STANDARD.encode(content);
        json!({"path": path, "content": content})
    };
    json!({"sealed_files": files.iter().map(encode).collect::<Vec<_>>()})
}
