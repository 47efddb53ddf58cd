//! A user's terminal in a repository, on a machine where `muster up` is running.

use std::path::PathBuf;

use muster_test_support::{
    app::TestApp, deployment::ADMIN_KEY, files::temp_path, process::Process, repo::Repo,
};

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
        let process = Process::muster_in(&self.dir, &args, &self.env);
        let code = process.wait().await.code();
        let output = process.output();

        assert_eq!(code, Some(expected_code), "{line}:\n{output}");
        output
    }
}
