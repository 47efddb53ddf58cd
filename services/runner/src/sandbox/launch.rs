//! What every kind of sandbox is given, and what it gives back.

use std::{path::Path, time::Duration};

use muster_suites::text::without_colours;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::error::CheckError;

/// A command, and all that it may use.
#[derive(Clone, Copy, Default)]
pub struct Launch<'a> {
    /// A script for `/bin/sh`.
    pub script: &'a str,
    /// The directory in which the script starts, and which it can write.
    pub checkout: Option<&'a Path>,
    /// The download cache.
    pub cache: Option<&'a Path>,
    pub writable_cache: bool,
    pub network: bool,
    /// The agent's own working tree, which the script must not see.
    pub hide: Option<&'a Path>,
    pub timeout: Duration,
}

/// How a command ended. An executor sends this to its runner as JSON.
#[derive(Serialize, Deserialize)]
pub struct Finished {
    /// The command's exit status, or the cap that ended it, as in "900 seconds".
    pub exit: Result<i32, String>,
    /// Its standard output and error together, trimmed.
    pub output: String,
}

impl Finished {
    pub fn describe_exit(&self) -> String {
        match &self.exit {
            Ok(code) => format!("it exited with {code}"),
            Err(cap) => describe_cap(cap),
        }
    }

    /// The error of a command that was stopped at a cap. Only a full disk may be another's doing,
    /// and so be gone at the next attempt.
    pub fn cap_error(&self, message: String) -> CheckError {
        match &self.exit {
            Err(cap) if cap.starts_with(DISK_RESERVE) => CheckError::transient(message),
            _ => CheckError::permanent(message),
        }
    }

    /// The command, its output and its end, as a terminal would show them but for the colours.
    pub fn transcript(&self, script: &str) -> String {
        let output = without_colours(self.output.trim_end());
        let exit = self.describe_exit();
        format!("$ {script}\n{output}\n[{exit}]")
    }
}

/// How the name of the cap that keeps room on the disk begins.
pub(super) const DISK_RESERVE: &str = "disk space";

pub fn describe_cap(cap: &str) -> String {
    format!("it was stopped at its cap of {cap}")
}

/// A running command's standard input and output.
pub struct Pipes {
    pub stdin: Box<dyn AsyncWrite + Unpin>,
    pub stdout: Box<dyn AsyncRead + Unpin>,
}

/// What keeps commands apart from the runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    Bubblewrap,
    /// An executor's container.
    Container,
    /// Nothing: commands can do all that the runner's user can.
    Process,
}

impl Isolation {
    /// The name that reports and receipts use.
    pub fn as_str(self) -> &'static str {
        match self {
            Isolation::Bubblewrap => "bubblewrap",
            Isolation::Container => "container",
            Isolation::Process => "process",
        }
    }
}

/// Writes a path as one word of a script.
pub fn shell_quote(path: &Path) -> String {
    let escaped = path.display().to_string().replace('\'', r"'\''");
    format!("'{escaped}'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transcript_ends_with_the_exit_status() {
        let finished = Finished {
            exit: Ok(2),
            output: "no rule\n\n".into(),
        };

        assert_eq!(
            finished.transcript("make"),
            "$ make\nno rule\n[it exited with 2]"
        );
    }

    #[test]
    fn a_quote_in_a_path_is_escaped() {
        assert_eq!(shell_quote(Path::new("/jo's dir")), r"'/jo'\''s dir'");
    }
}
