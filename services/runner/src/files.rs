//! Copies and removes trees that checks have written.

use std::{env, fs, io, path::Path};

use tokio::process::Command;

/// Copies links as links, and keeps times, by which build tools know what is up to date.
pub async fn copy(from: &Path, to: &Path) -> io::Result<()> {
    run_cp(&["-a"], from, to).await
}

/// As [`copy`], for files that build tools must take for changed.
pub async fn copy_with_new_times(from: &Path, to: &Path) -> io::Result<()> {
    run_cp(&["-a", "--no-preserve=timestamps"], from, to).await
}

async fn run_cp(options: &[&str], from: &Path, to: &Path) -> io::Result<()> {
    let output = command_without_secrets("cp")
        .args(options)
        .args([from, to])
        .kill_on_drop(true)
        .output()
        .await?;

    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(stderr.trim()));
    }
    Ok(())
}

/// Removes whatever is at `path`, if anything is. It follows no link.
pub async fn remove(path: &Path) -> io::Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else {
        return Ok(());
    };
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    if tokio::fs::remove_dir_all(path).await.is_ok() {
        return Ok(());
    }

    // A check can leave directories that their owner may not write to.
    command_without_secrets("chmod")
        .args(["-R", "u+rwX"])
        .arg(path)
        .output()
        .await?;
    tokio::fs::remove_dir_all(path).await
}

/// Removes all that is in `dir`, and keeps `dir` itself.
pub async fn clear(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        remove(&entry?.path()).await?;
    }
    Ok(())
}

/// A command that inherits `PATH` alone, and so none of the runner's settings.
pub fn command_without_secrets(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    if let Some(path) = env::var_os("PATH") {
        command.env("PATH", path);
    }
    command
}
