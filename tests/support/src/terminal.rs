//! A user's terminal in a repository, on a machine where `muster up` is running.

use std::{path::PathBuf, time::Duration};

use crate::{app::TestApp, deployment::ADMIN_KEY, files::temp_path, process::Process, repo::Repo};

// The exit statuses of `muster task`.
pub const SUCCESS: i32 = 0;
pub const COMMAND_FAILED: i32 = 1;
pub const NEEDS_REPAIR: i32 = 2;
pub const WAITS_FOR_A_PERSON: i32 = 3;
pub const NOT_CHECKED: i32 = 4;
pub const REJECTED: i32 = 5;

/// A command may wait for dependencies to be installed, while other tests install theirs.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Terminal {
    dir: PathBuf,
    env: Vec<(&'static str, String)>,
}

impl Terminal {
    pub fn new(app: &TestApp, repo: &Repo) -> Self {
        Terminal {
            dir: repo.dir.clone(),
            env: vec![
                ("MUSTER_URL", app.muster.url()),
                ("MUSTER_ADMIN_KEY", ADMIN_KEY.into()),
                ("XDG_CONFIG_HOME", temp_path().display().to_string()),
            ],
        }
    }

    /// Runs a command line as a user types it, asserts its exit code, and returns its output.
    pub async fn run(&self, line: &str, expected_code: i32) -> String {
        let args: Vec<&str> = line.split(' ').skip(1).collect();
        self.run_args(&args, expected_code).await
    }

    /// As [`Terminal::run`], for arguments that may hold spaces.
    pub async fn run_args(&self, args: &[&str], expected_code: i32) -> String {
        let process = self.spawn(args);
        let code = process.wait_at_most(COMMAND_TIMEOUT).await.code();
        let output = process.output();

        assert_eq!(code, Some(expected_code), "{args:?}:\n{output}");
        output
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::muster_in(&self.dir, args, &self.env)
    }
}
