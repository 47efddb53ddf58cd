//! A child process that cannot outlive this one.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::{
        fs::OpenOptionsExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use nix::{sys::signal::killpg, unistd::Pid};
use tokio::time::sleep;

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
status=$?
kill "$watcher" 2>/dev/null
exit "$status"
"#;

/// A shell reports that a program was killed with a status of this much plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

/// How long a child gets to become ready. Recovery after a crash can take a while.
const READY_TIMEOUT: Duration = Duration::from_secs(300);
const READY_POLL_INTERVAL: Duration = Duration::from_millis(25);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a program whose watchdog was killed gets to stop.
const ORPHAN_TIMEOUT: Duration = Duration::from_secs(5);

/// How many of the last lines of a child's log an error quotes.
const LOG_TAIL_LINES: usize = 5;
/// How much of the end of a log is read to find them.
const LOG_TAIL_BYTES: u64 = 16 * 1024;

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
    /// `None` when the child's output joins this process's.
    log: Option<Log>,
}

/// The file that a child writes to.
struct Log {
    path: PathBuf,
    /// Where this child's output begins. What comes before is that of earlier ones.
    start: u64,
}

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Exit {
    Status(i32),
    Signal(i32),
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
        let log = Log {
            path: log.into(),
            start: output.metadata()?.len(),
        };
        command.stdout(output.try_clone()?).stderr(output);

        Self::start(command, Some(log))
    }

    /// Starts a child whose output joins this process's.
    pub fn spawn_with_our_output(command: &mut Command) -> Result<Self> {
        Self::start(command, None)
    }

    fn start(command: &mut Command, log: Option<Log>) -> Result<Self> {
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
            sleep(READY_POLL_INTERVAL).await;
        }
        Ok(Startup::Exited)
    }

    /// Waits until the child has ended by itself, or has been killed.
    pub(super) async fn exited(&mut self) -> Result<Exit> {
        let status = loop {
            match self.watchdog.try_wait()? {
                Some(status) => break status,
                None => sleep(EXIT_POLL_INTERVAL).await,
            }
        };

        let watchdog_was_killed = status.signal().is_some();
        if watchdog_was_killed {
            self.stop_orphan().await;
        }
        Ok(status.into())
    }

    /// Stops a program that has outlived its watchdog, so that it cannot get in a successor's way.
    async fn stop_orphan(&mut self) {
        // The part of the watchdog that reads this pipe is a process of its own.
        drop(self.watchdog.stdin.take());

        let group = Pid::from_raw(self.watchdog.id().cast_signed());
        let deadline = Instant::now() + ORPHAN_TIMEOUT;
        while killpg(group, None).is_ok() && Instant::now() < deadline {
            sleep(EXIT_POLL_INTERVAL).await;
        }
    }

    /// Where the child's last words are, for an error message. Those in a log are quoted.
    pub fn log_tail(&self) -> String {
        let Some(log) = &self.log else {
            return "Its own messages are above.".into();
        };

        let text = log.read_end().unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        let tail = &lines[lines.len().saturating_sub(LOG_TAIL_LINES)..];

        format!("{} ends:\n{}", log.path.display(), tail.join("\n"))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // `wait` closes standard input first, which tells the watchdog to stop the program.
        let _ = self.watchdog.wait();
    }
}

impl Log {
    fn read_end(&self) -> io::Result<String> {
        let mut file = File::open(&self.path)?;
        let near_the_end = file.metadata()?.len().saturating_sub(LOG_TAIL_BYTES);
        file.seek(SeekFrom::Start(near_the_end.max(self.start)))?;

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}

impl From<ExitStatus> for Exit {
    fn from(watchdog: ExitStatus) -> Self {
        match watchdog.code() {
            Some(code) if code > SIGNAL_STATUS_BASE => Exit::Signal(code - SIGNAL_STATUS_BASE),
            Some(code) => Exit::Status(code),
            None => Exit::Signal(watchdog.signal().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Status(code) => write!(formatter, "exited with status {code}"),
            Exit::Signal(number) => write!(formatter, "was killed by signal {number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_script(script: &str, log: &Path) -> Child {
        let mut command = watched(Path::new("/bin/sh"));
        Child::spawn(command.args(["-c", script]), log).unwrap()
    }

    #[tokio::test]
    async fn the_watchdog_passes_on_how_its_program_ended() {
        let log = tempfile::NamedTempFile::new().unwrap();

        let mut failing = run_script("exit 3", log.path());
        assert_eq!(failing.exited().await.unwrap(), Exit::Status(3));

        let mut killed = run_script("kill -9 $$", log.path());
        assert_eq!(killed.exited().await.unwrap(), Exit::Signal(9));
    }

    #[tokio::test]
    async fn an_error_quotes_nothing_that_an_earlier_child_wrote() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut earlier = run_script("echo earlier", log.path());
        earlier.exited().await.unwrap();

        let mut later = run_script("echo later", log.path());
        later.exited().await.unwrap();

        assert!(later.log_tail().ends_with("ends:\nlater"));
    }
}
