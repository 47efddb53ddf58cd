//! What a command has written, and how much room that leaves. These functions block.

use std::{
    collections::HashSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use nix::sys::statvfs::statvfs;
use walkdir::WalkDir;

/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;
/// The least that a file counts for, so that a flood of empty ones is noticed.
const MIN_FILE_BYTES: u64 = 4096;

/// A disk is as full when it runs out of inodes. Each free one stands for this much room.
const BYTES_PER_INODE: u128 = 64 << 10;

#[derive(Default)]
pub struct Written {
    pub bytes: u64,
    /// The part of that which is on a tmpfs, and so takes memory.
    pub in_memory_bytes: u64,
}

/// Adds up the files that have changed since `start`, by a time that no command can set.
pub fn written_since(start: SystemTime, dirs: &[PathBuf]) -> Written {
    let mut written = Written::default();
    let mut seen = HashSet::new();

    for dir in dirs {
        let entries = WalkDir::new(dir).follow_root_links(false).into_iter();
        let bytes: u64 = entries
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .filter(|file| change_time(file) >= start && seen.insert((file.dev(), file.ino())))
            .map(|file| (file.blocks() * BLOCK_BYTES).max(MIN_FILE_BYTES))
            .sum();

        written.bytes += bytes;
        if is_in_memory(dir) {
            written.in_memory_bytes += bytes;
        }
    }
    written
}

/// The room on the fullest disk under `dirs`, or `None` if they are all in memory.
pub fn free_bytes(dirs: &[PathBuf]) -> Option<u64> {
    let on_disks = dirs.iter().filter(|dir| !is_in_memory(dir));
    on_disks.filter_map(|dir| free_bytes_under(dir)).min()
}

/// Some file systems report no size, and some no count of inodes.
fn free_bytes_under(dir: &Path) -> Option<u64> {
    let disk = statvfs(dir).ok().filter(|disk| disk.blocks() > 0)?;

    let mut free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    if disk.files() > 0 {
        free = free.min(u128::from(disk.files_available()) * BYTES_PER_INODE);
    }
    free.try_into().ok()
}

fn change_time(file: &impl MetadataExt) -> SystemTime {
    let seconds = file.ctime().try_into().unwrap_or_default();
    let nanoseconds = file.ctime_nsec().try_into().unwrap_or_default();
    SystemTime::UNIX_EPOCH + Duration::new(seconds, nanoseconds)
}

#[cfg(target_os = "linux")]
fn is_in_memory(dir: &Path) -> bool {
    use nix::sys::statfs::{TMPFS_MAGIC, statfs};

    statfs(dir).is_ok_and(|found| found.filesystem_type() == TMPFS_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_dir: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use std::{fs, thread::sleep};

    use super::*;

    /// Longer than a tick of the clock from which files get their times.
    const TICK: Duration = Duration::from_millis(30);

    #[test]
    fn only_new_files_count_and_each_once_however_it_is_linked_or_dated() {
        let dir = tempfile::tempdir().unwrap();
        let megabyte: Vec<u8> = rand::random_iter().take(1 << 20).collect();
        fs::write(dir.path().join("old"), &megabyte).unwrap();
        let start = SystemTime::now();
        sleep(TICK);

        let new = dir.path().join("new");
        fs::write(&new, &megabyte).unwrap();
        fs::hard_link(&new, dir.path().join("link")).unwrap();
        let file = fs::File::open(&new).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();

        assert_eq!(written_since(start, &[dir.path().into()]).bytes >> 20, 1);
    }
}
