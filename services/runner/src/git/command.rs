//! Runs git in the runner's clone, with no configuration but the one that the runner wrote.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{process::Command, time::timeout};

use crate::error::{CheckError, Result};

/// The only variables that git inherits from the runner.
const INHERITED_ENV: &[&str] = &[
    "PATH",           // where git and its helpers are
    "SSL_CERT_FILE",  // the certificate authorities to trust, as one file
    "SSL_CERT_DIR",   // or as a directory
    "GIT_SSL_CAINFO", // or for git alone
];

const FIXED_ENV: &[(&str, &str)] = &[
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("LC_ALL", "C"),
];

/// The most output that [`Git::text`] reads into memory.
const MAX_TEXT_MB: u64 = 64;

pub struct Git {
    /// The directory that holds the clone, its configuration and git's output.
    dir: PathBuf,
    /// How long each command may take.
    timeout: Duration,
}

impl Git {
    pub fn new(dir: &Path, timeout: Duration) -> Self {
        let dir = dir.into();
        Git { dir, timeout }
    }

    /// The bare clone, in which every command starts.
    pub fn clone_path(&self) -> PathBuf {
        self.dir.join("clone.git")
    }

    /// Makes the clone, with `url` as its origin, and gives every later command this configuration.
    ///
    /// The configuration goes in a file and not in arguments, where other users could read a
    /// credential.
    pub async fn init(&self, configuration: &str, url: &str) -> Result<()> {
        fs::create_dir_all(self.clone_path())?;
        fs::write(self.configuration_path(), configuration)?;
        self.run(&["init", "--quiet", "--bare"]).await?;
        self.run(&["config", "remote.origin.url", url]).await?;
        Ok(())
    }

    /// Runs a command, and returns its output.
    pub async fn text(&self, args: &[&str]) -> Result<String> {
        let output = self.run(args).await?;
        if fs::metadata(&output)?.len() > MAX_TEXT_MB << 20 {
            return Err(CheckError::permanent(format!(
                "the history is too large to read: git printed more than {MAX_TEXT_MB} MiB"
            )));
        }

        let bytes = tokio::fs::read(output).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Runs a command, and returns the file that holds its output, which can be too large for
    /// memory.
    pub async fn run(&self, args: &[&str]) -> Result<PathBuf> {
        self.run_with_input(args, Stdio::null()).await
    }

    /// Does as [`Git::run`], and gives the command `input` to read.
    pub async fn run_with_input(&self, args: &[&str], input: Stdio) -> Result<PathBuf> {
        let output = self.dir.join(format!("output-{}", rand::random::<u64>()));
        let child = self
            .command()
            .args(args)
            .stdin(input)
            .stdout(File::create(&output)?)
            .stderr(Stdio::piped())
            .spawn()?;

        let finished = timeout(self.timeout, child.wait_with_output())
            .await
            .map_err(|_| CheckError::transient("git took too long"))??;
        if !finished.status.success() {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            return Err(CheckError::transient(stderr.trim()));
        }
        Ok(output)
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.clone_path()).kill_on_drop(true);

        command.env_clear();
        for name in INHERITED_ENV {
            if let Some(value) = env::var_os(name) {
                command.env(name, value);
            }
        }
        command.env("GIT_CONFIG_GLOBAL", self.configuration_path());
        command.envs(FIXED_ENV.iter().copied());

        command
    }

    fn configuration_path(&self) -> PathBuf {
        self.dir.join("gitconfig")
    }
}
