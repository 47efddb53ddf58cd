//! Samples what a running command uses, off the runner's own thread, and says when it is too much.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use nix::unistd::Pid;
use tokio::time::sleep;

use super::{disk, launch::DISK_RESERVE, usage};
use crate::{blocking, config::Limits};

/// How often the memory, the processes and the disk's free room are read.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);

/// Adding up a command's files can take long, so the pause after it is this many times as long.
const PAUSE_PER_WALK: u32 = 20;
const MIN_WALK_INTERVAL: Duration = Duration::from_millis(250);

/// What a command may write even to a disk that is short of room, which is then not its doing.
const ALLOWANCE_MB: u64 = 16;

/// The caps on one command.
pub struct Caps {
    /// The first of its processes.
    root: Pid,
    limits: Limits,
    /// The directories that it can write.
    dirs: Vec<PathBuf>,
    started: SystemTime,
    free_mb_at_start: Option<u64>,
}

impl Caps {
    pub fn new(root: Pid, limits: Limits, dirs: Vec<PathBuf>, started: SystemTime) -> Arc<Self> {
        Arc::new(Caps {
            root,
            limits,
            free_mb_at_start: free_mb(&dirs),
            dirs,
            started,
        })
    }

    /// Returns the name of the first cap that the command goes over.
    pub async fn until_exceeded(self: &Arc<Self>) -> String {
        let after_walk = |took| MIN_WALK_INTERVAL.max(PAUSE_PER_WALK * took);
        tokio::select! {
            cap = self.sample(Caps::check_usage, |_| SAMPLE_INTERVAL) => cap,
            cap = self.sample(Caps::check_files, after_walk) => cap,
        }
    }

    /// Repeats `check` until it names a cap. `pause` is given the time that the last one took.
    async fn sample(
        self: &Arc<Self>,
        check: fn(&Caps) -> Option<String>,
        pause: impl Fn(Duration) -> Duration,
    ) -> String {
        let mut took = Duration::ZERO;
        loop {
            sleep(pause(took)).await;

            let caps = self.clone();
            let began = Instant::now();
            if let Ok(Some(cap)) = blocking::run(move || check(&caps)).await {
                return cap;
            }
            took = began.elapsed();
        }
    }

    fn check_usage(&self) -> Option<String> {
        let usage = usage::of_tree(self.root);
        if usage.private_bytes >> 20 > self.limits.memory_mb {
            return Some(self.memory_cap());
        }
        if usage.processes > self.limits.processes {
            return Some(format!("{} processes", self.limits.processes));
        }

        // Files can be hidden from a walk, or written faster than one. So when half of the reserve
        // has gone too, any command during which the disk has filled is stopped.
        let free_mb = free_mb(&self.dirs)?;
        let has_filled = free_mb + ALLOWANCE_MB < self.free_mb_at_start?;
        (has_filled && free_mb < self.limits.min_free_mb / 2).then(|| self.reserve_cap())
    }

    fn check_files(&self) -> Option<String> {
        let written = disk::written_since(self.started, &self.dirs);
        let written_mb = written.bytes >> 20;
        if written_mb > self.limits.disk_mb {
            return Some(format!("{} MB of files", self.limits.disk_mb));
        }

        if written.in_memory_bytes > 0 {
            let bytes = written.in_memory_bytes + usage::of_tree(self.root).private_bytes;
            if bytes >> 20 > self.limits.memory_mb {
                return Some(self.memory_cap());
            }
        }

        let is_short_of_room = free_mb(&self.dirs)? < self.limits.min_free_mb;
        (is_short_of_room && written_mb > ALLOWANCE_MB).then(|| self.reserve_cap())
    }

    fn memory_cap(&self) -> String {
        format!("{} MB of memory", self.limits.memory_mb)
    }

    fn reserve_cap(&self) -> String {
        let reserve = self.limits.min_free_mb;
        format!("{DISK_RESERVE}, which keeps {reserve} MB of the runner's disk free (min_free_mb)")
    }
}

fn free_mb(dirs: &[PathBuf]) -> Option<u64> {
    disk::free_bytes(dirs).map(|bytes| bytes >> 20)
}
