//! A child process that cannot outlive this one.

use std::{
    fs::{self, File},
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

/// Runs a program, and interrupts it when standard input closes. We hold the other end of that pipe, and the kernel
/// closes it however we end, `kill -9` included. Postgres and Redis both take SIGINT as "stop now, cleanly"; it is
/// repeated because a program that has only just started still ignores it.
const WATCHDOG: &str = r#"
exec 3<&0
"$@" 3<&- &
child=$!
{ read -r _ <&3; while kill -INT "$child"; do sleep 1; done; } 2>/dev/null &
watcher=$!
wait "$child"
kill "$watcher"
"#;

pub struct Child {
    watchdog: std::process::Child,
    log: PathBuf,
}

/// A command that runs `program` under the watchdog. Add its arguments, then pass it to [`Child::spawn`].
pub fn watched(program: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", WATCHDOG, "muster-watchdog"])
        .arg(program);
    command
}

impl Child {
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let output = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(log)?;
        // In a group of its own, Ctrl-C does not stop it under the requests that we are still finishing.
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output);
        Ok(Child {
            watchdog: command.spawn().context("cannot start /bin/sh")?,
            log: log.into(),
        })
    }

    /// With its output joining ours.
    pub fn spawn_with_our_output(command: &mut Command) -> Result<Self> {
        let watchdog = command
            .process_group(0)
            .stdin(Stdio::piped())
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Child {
            watchdog,
            log: PathBuf::new(),
        })
    }

    /// Waits until `ready` holds. Returns false if the child ends first.
    pub(super) async fn wait_until_ready(&mut self, ready: impl AsyncFn() -> bool) -> Result<bool> {
        // Recovery after a crash can take a while.
        let deadline = Instant::now() + Duration::from_secs(300);
        while self.watchdog.try_wait()?.is_none() {
            if ready().await {
                return Ok(true);
            }
            if Instant::now() > deadline {
                bail!("it did not become ready. {}", self.log_tail());
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(false)
    }

    pub fn log_tail(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!(
            "{} ends:\n{}",
            self.log.display(),
            lines[lines.len().saturating_sub(5)..].join("\n")
        )
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Waiting closes standard input first.
        let _ = self.watchdog.wait();
    }
}
