//! A child process that cannot outlive this one.

use std::{
    fs::{self, File},
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

/// A shell script that runs a program, and interrupts it when standard input closes.
///
/// This process holds the other end of that pipe, and the kernel closes it however the process
/// ends, `kill -9` included. Postgres and Redis both take SIGINT as "stop now, cleanly". The signal
/// is repeated because a program that has only just started still ignores it.
const WATCHDOG: &str = r#"
exec 3<&0
"$@" 3<&- &
child=$!
{ read -r _ <&3; while kill -INT "$child"; do sleep 1; done; } 2>/dev/null &
watcher=$!
wait "$child"
kill "$watcher"
"#;

/// How long a child gets to become ready. Recovery after a crash can take a while.
const READY_TIMEOUT: Duration = Duration::from_secs(300);
const READY_POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How many of the last lines of a child's log an error quotes.
const LOG_TAIL_LINES: usize = 5;

/// A command that runs `program` under the watchdog.
///
/// Add the program's arguments, and then pass the command to [`Child::spawn`].
pub fn watched(program: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", WATCHDOG, "muster-watchdog"])
        .arg(program);
    command
}

/// A program under the watchdog. Dropping it stops the program, and waits for that.
pub struct Child {
    watchdog: std::process::Child,
    /// Empty when the child's output joins this process's.
    log: PathBuf,
}

/// How a child's start ended.
#[derive(PartialEq)]
pub(super) enum Startup {
    Ready,
    Exited,
}

impl Child {
    /// Starts a child whose output is appended to the file `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let output = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(log)?;
        command.stdout(output.try_clone()?).stderr(output);

        Self::start(command, log.into())
    }

    /// Starts a child whose output joins this process's.
    pub fn spawn_with_our_output(command: &mut Command) -> Result<Self> {
        Self::start(command, PathBuf::new())
    }

    fn start(command: &mut Command, log: PathBuf) -> Result<Self> {
        // In a group of its own, the child is not stopped by Ctrl-C while requests still need it.
        let watchdog = command
            .process_group(0)
            .stdin(Stdio::piped())
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Child { watchdog, log })
    }

    /// Waits until `is_ready` holds, or the child exits.
    pub(super) async fn wait_until_ready(
        &mut self,
        is_ready: impl AsyncFn() -> bool,
    ) -> Result<Startup> {
        let deadline = Instant::now() + READY_TIMEOUT;

        while self.watchdog.try_wait()?.is_none() {
            if is_ready().await {
                return Ok(Startup::Ready);
            }
            if Instant::now() > deadline {
                bail!("it did not become ready. {}", self.log_tail());
            }
            tokio::time::sleep(READY_POLL_INTERVAL).await;
        }
        Ok(Startup::Exited)
    }

    /// The name and the last lines of the child's log, for an error message.
    pub fn log_tail(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let tail = &lines[lines.len().saturating_sub(LOG_TAIL_LINES)..];

        format!("{} ends:\n{}", self.log.display(), tail.join("\n"))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // `wait` closes standard input first, which tells the watchdog to stop the program.
        let _ = self.watchdog.wait();
    }
}
