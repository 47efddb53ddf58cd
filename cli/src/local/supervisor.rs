//! Starts a child process again whenever it ends.

use std::{
    convert::Infallible,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use muster_common::telemetry::Readiness;
use nix::sys::signal::Signal;
use nix::sys::statvfs::statvfs;
use tokio::time::{sleep, timeout};

use super::child::{Child, Exit};

/// The delay before a restart. It doubles each time, until the child has run for a good while.
const FIRST_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(3);

/// A restart has worked once the child has run for this long.
const STARTED_AFTER: Duration = Duration::from_secs(1);
/// A child that has run for this long has its earlier failures forgotten.
const STABLE_AFTER: Duration = Duration::from_secs(10);

/// After this many failures in a row, no other restart is tried.
const MAX_FAILURES: u32 = 6;

/// A disk with less room is full. Postgres needs 16 MiB for each new file of its log.
const MIN_FREE_BYTES: u128 = 64 * 1024 * 1024;

pub struct Supervisor<'a> {
    /// Has a problem for as long as a child is down.
    pub readiness: Readiness,
    /// The directory in which the children keep their files.
    pub data_dir: &'a Path,
}

impl Supervisor<'_> {
    /// Replaces `child` whenever it ends. It returns only with the reason for giving up.
    pub async fn keep_running(
        &self,
        name: &'static str,
        child: &mut Child,
        launch: impl AsyncFn() -> Result<Child>,
    ) -> Result<Infallible> {
        let mut backoff = Backoff::default();

        loop {
            let running_since = Instant::now();
            let exit = child.exited().await?;
            if running_since.elapsed() >= STABLE_AFTER {
                backoff = Backoff::default();
            }

            let problem = format!("{name} has stopped, and is being restarted");
            self.readiness.set_problem(name, problem);

            let mut failure = Failure::of(child, exit);
            *child = loop {
                self.wait_after(name, failure, &mut backoff).await?;
                match start(&launch).await {
                    Ok(child) => break child,
                    Err(next_failure) => failure = next_failure,
                }
            };

            self.readiness.clear_problem(name);
            tracing::info!("{name} is running again");
        }
    }

    /// Logs a failure and waits out its delay, or else gives up.
    async fn wait_after(&self, name: &str, failure: Failure, backoff: &mut Backoff) -> Result<()> {
        let disk_is_full = is_disk_full(self.data_dir);
        let cause = failure.cause;

        // Neither says that the child cannot run. A full disk is waited out, however long it takes.
        let counts = !disk_is_full && !failure.was_killed;
        let Some(delay) = backoff.next_delay(counts) else {
            return Err(cause.context(format!(
                "{name} failed {MAX_FAILURES} times in a row, so Muster has stopped"
            )));
        };

        tracing::warn!("{name} is down, and is restarted in {delay:?}: {cause:#}");
        if disk_is_full {
            let dir = self.data_dir.display();
            tracing::warn!("the disk that holds {dir} is full; free some room on it");
        }
        sleep(delay).await;
        Ok(())
    }
}

/// Launches a child, and sees that it does not end at once.
async fn start(launch: &impl AsyncFn() -> Result<Child>) -> Result<Child, Failure> {
    let mut child = launch().await?;

    match timeout(STARTED_AFTER, child.exited()).await {
        Ok(exit) => Err(Failure::of(&child, exit?)),
        Err(_still_running) => Ok(child),
    }
}

/// Why a child is not running.
struct Failure {
    cause: anyhow::Error,
    was_killed: bool,
}

impl Failure {
    fn of(child: &Child, exit: Exit) -> Self {
        match exit {
            Exit::Signal(signal) if is_sent_from_outside(signal) => Failure {
                cause: anyhow!("it {exit}"),
                was_killed: true,
            },
            _ => anyhow!("it {exit}. {}", child.log_tail()).into(),
        }
    }
}

/// Any other signal, such as SIGSEGV or SIGABRT, is the child's own crash.
fn is_sent_from_outside(signal: i32) -> bool {
    use Signal::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

    matches!(signal.try_into(), Ok(SIGHUP | SIGINT | SIGKILL | SIGTERM))
}

impl From<anyhow::Error> for Failure {
    fn from(cause: anyhow::Error) -> Self {
        Failure {
            cause,
            was_killed: false,
        }
    }
}

#[derive(Default)]
struct Backoff {
    restarts: u32,
    failures_in_a_row: u32,
}

impl Backoff {
    /// The delay before the next restart, or `None` if there have been too many failures.
    fn next_delay(&mut self, counts_as_failure: bool) -> Option<Duration> {
        if counts_as_failure {
            self.failures_in_a_row += 1;
        } else {
            self.failures_in_a_row = 0;
        }
        if self.failures_in_a_row >= MAX_FAILURES {
            return None;
        }

        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(self.restarts));
        self.restarts = self.restarts.saturating_add(1);
        Some(delay.min(MAX_DELAY))
    }
}

fn is_disk_full(dir: &Path) -> bool {
    let Ok(disk) = statvfs(dir) else {
        return false;
    };
    let free_bytes = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());

    // Some file systems have no limit on files, and report a total of none.
    let is_out_of_files = disk.files() > 0 && disk.files_available() == 0;
    free_bytes < MIN_FREE_BYTES || is_out_of_files
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn delays_double_up_to_a_limit_and_then_the_restarts_end() {
        let mut backoff = Backoff::default();
        let millis: Vec<_> = iter::from_fn(|| backoff.next_delay(true))
            .map(|delay| delay.as_millis())
            .collect();

        assert_eq!(millis, [250, 500, 1000, 2000, 3000]);
    }

    #[test]
    fn failures_that_do_not_count_never_end_the_restarts() {
        let mut backoff = Backoff::default();
        for _ in 0..1000 {
            assert!(backoff.next_delay(false).unwrap() <= MAX_DELAY);
        }

        assert_eq!(backoff.next_delay(true), Some(MAX_DELAY));
    }

    #[test]
    fn a_crash_is_not_taken_for_a_kill() {
        assert!(is_sent_from_outside(Signal::SIGKILL as i32));
        assert!(!is_sent_from_outside(Signal::SIGSEGV as i32));
    }
}
