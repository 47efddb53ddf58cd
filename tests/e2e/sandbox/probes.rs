//! Obligations that run a command, and a way to find a check's processes from outside.

use std::{fs, process};

use muster_test_support::json::with_fields;
use serde_json::{Value, json};

/// An obligation, without an id, that a shell command succeeds within five seconds.
pub fn command(run: &str) -> Value {
    json!({"command": {"run": run}, "timeout_seconds": 5})
}

/// An obligation that holds wherever a command can run.
pub fn passing_command(id: &str) -> Value {
    with_fields(command("test -d ."), json!({"id": id}))
}

/// A `sleep` of a length that no other test uses, by which its processes can be found.
pub struct UniqueSleep {
    seconds: String,
}

impl UniqueSleep {
    /// Each test gives a different `tag`.
    pub fn new(tag: u8) -> Self {
        UniqueSleep {
            seconds: format!("100.{}{tag}", process::id()),
        }
    }

    pub fn command_line(&self) -> String {
        format!("sleep {}", self.seconds)
    }

    /// Whether any process on this machine is this sleep.
    pub fn is_running(&self) -> bool {
        let wanted = format!("sleep\0{}\0", self.seconds);

        fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok())
            .any(|command_line| command_line == wanted.as_bytes())
    }
}
