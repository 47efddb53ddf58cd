//! Watches a running command and all that it starts, and ends them at a cap.

use std::{
    future, io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::{Duration, SystemTime},
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStdout, Command},
    time::{self, sleep},
};

use super::{
    caps::Caps,
    launch::{Finished, Pipes, describe_cap},
};
use crate::{
    config::Limits,
    error::{CheckError, Result},
    output::TrimmedOutput,
};

/// How long the pipes are still read after the tree has been killed.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

const READ_BUFFER_BYTES: usize = 64 << 10;
const MAX_STDERR_BYTES: u64 = 2000;

/// A command in a process group of its own. Dropping it ends the whole group.
pub struct ProcessTree {
    child: Child,
    group: Pid,
    limits: Limits,
    caps: Arc<Caps>,
}

impl ProcessTree {
    /// Starts `command`. `dirs` are the directories that it can write.
    pub fn spawn(mut command: Command, dirs: Vec<PathBuf>, limits: Limits) -> io::Result<Self> {
        let started = SystemTime::now();
        let child = command
            .process_group(0)
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pid = child
            .id()
            .ok_or_else(|| io::Error::other("the command vanished"))?;
        let group = Pid::from_raw(pid.cast_signed());

        Ok(ProcessTree {
            child,
            group,
            limits,
            caps: Caps::new(group, limits, dirs, started),
        })
    }

    /// Waits until the command exits or reaches a cap, and then ends whatever it left running.
    pub async fn wait(mut self, timeout: Duration) -> Result<Finished> {
        drop(self.child.stdin.take());
        let stdout = self.child.stdout.take().ok_or_else(no_pipes)?;
        let stderr = self.child.stderr.take().ok_or_else(no_pipes)?;
        let mut reader = OutputReader::new(stdout, self.limits.output_mb);

        let exit = tokio::select! {
            status = self.child.wait() => status.map(exit_code).map_err(|error| error.to_string()),
            cap = reader.until_over_cap() => Err(cap),
            cap = self.caps.until_exceeded() => Err(cap),
            () = sleep(timeout) => Err(format!("{} seconds", timeout.as_secs())),
        };
        self.kill();

        // The pipes close when the last process has gone. The script's standard error goes to its
        // output, so only the sandbox itself writes to this one.
        let mut stderr = stderr.take(MAX_STDERR_BYTES);
        let mut sandbox_error = String::new();
        let drain =
            async { tokio::join!(reader.read(), stderr.read_to_string(&mut sandbox_error)) };
        let _ = time::timeout(DRAIN_TIMEOUT, drain).await;

        let output = reader.output;
        if exit == Ok(1) && sandbox_error.starts_with("bwrap:") && output.is_empty() {
            return Err(CheckError::transient(sandbox_error.trim()));
        }
        Ok(Finished {
            exit,
            output: output.text(),
        })
    }

    /// Hands the command's input and output to `interact`, within the caps on what it uses.
    pub async fn with_pipes<T>(
        mut self,
        interact: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        let pipes = Pipes {
            stdin: Box::new(self.child.stdin.take().ok_or_else(no_pipes)?),
            stdout: Box::new(self.child.stdout.take().ok_or_else(no_pipes)?),
        };

        tokio::select! {
            outcome = interact(pipes) => outcome,
            cap = self.caps.until_exceeded() => {
                Err(CheckError::permanent(describe_cap(&cap)))
            }
        }
    }

    fn kill(&self) {
        let _ = killpg(self.group, Signal::SIGKILL);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Collects a command's output, up to the cap.
struct OutputReader {
    stdout: ChildStdout,
    output: TrimmedOutput,
    cap_mb: u64,
}

impl OutputReader {
    fn new(stdout: ChildStdout, cap_mb: u64) -> Self {
        OutputReader {
            stdout,
            output: TrimmedOutput::default(),
            cap_mb,
        }
    }

    /// Reads until the pipe closes, or the output is over the cap.
    async fn read(&mut self) {
        let mut buffer = vec![0; READ_BUFFER_BYTES];
        while !self.is_over_cap() {
            match self.stdout.read(&mut buffer).await {
                Ok(0) | Err(_) => return,
                Ok(length) => self.output.push(&buffer[..length]),
            }
        }
    }

    /// Reads, and returns the cap's name if the output goes over it. Otherwise it never returns.
    async fn until_over_cap(&mut self) -> String {
        self.read().await;
        if self.is_over_cap() {
            format!("{} MB of output", self.cap_mb)
        } else {
            future::pending().await
        }
    }

    fn is_over_cap(&self) -> bool {
        self.output.total_bytes() > self.cap_mb << 20
    }
}

/// The status as a shell gives it, which is 128 plus the signal's number for a killed process.
fn exit_code(status: ExitStatus) -> i32 {
    match status.code() {
        Some(code) => code,
        None => 128 + status.signal().unwrap_or(0),
    }
}

fn no_pipes() -> CheckError {
    CheckError::transient("no pipes")
}
