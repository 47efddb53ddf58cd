//! Paths in the repository, and temporary files that do not outlast the run.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use serde_json::Value;

pub const REPO_ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The directory that holds every temporary file of this run.
struct RunDir {
    path: PathBuf,
    /// Statics are never dropped, so this shell removes the directory instead. It waits for this
    /// process to end, which closes its input, and then a little longer for the servers to end.
    _cleaner: Child,
}

static RUN_DIR: LazyLock<RunDir> = LazyLock::new(|| {
    let path = tempfile::Builder::new()
        .prefix("muster-test-")
        .tempdir_in("/tmp")
        .unwrap()
        .keep();

    let cleaner = Command::new("sh")
        .args(["-c", r#"read -r _; sleep 5; rm -rf "$0""#])
        .arg(&path)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();

    RunDir {
        path,
        _cleaner: cleaner,
    }
});

pub(crate) fn run_dir() -> &'static Path {
    &RUN_DIR.path
}

/// A name that nothing else in this run has.
pub(crate) fn unique_name(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);

    format!("{prefix}{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A path at which nothing exists yet.
pub fn temp_path() -> PathBuf {
    run_dir().join(unique_name("scratch"))
}

/// A new, empty directory.
pub fn temp_dir() -> PathBuf {
    let dir = temp_path();
    fs::create_dir(&dir).unwrap();
    dir
}

/// Writes a new file, and returns its path.
pub fn temp_file(content: &str) -> String {
    let path = temp_path();
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

/// Writes a new file of JSON, and returns its path.
pub fn json_file(value: &Value) -> String {
    temp_file(&value.to_string())
}
