//! Copies and removes trees that checks have written.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use tokio::{process::Command, runtime::Handle};

/// A temporary directory that can grow large. Dropping it has it removed in the background, where
/// `tempfile`'s would stall every job until it had gone.
pub struct ScratchDir(PathBuf);

impl ScratchDir {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        Ok(ScratchDir(tempfile::tempdir_in(parent)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        // With no runtime the process is ending, and its state directory takes this one with it.
        if let Ok(runtime) = Handle::try_current() {
            let path = self.0.clone();
            runtime.spawn(async move { remove(&path).await });
        }
    }
}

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
        return tokio::fs::remove_file(path).await;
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
    match tokio::fs::remove_dir_all(path).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{sleep, timeout};

    use super::*;

    #[tokio::test]
    async fn a_scratch_directory_is_removed_after_it_is_dropped_and_not_by_the_drop() {
        let parent = tempfile::tempdir().unwrap();
        let dir = ScratchDir::new_in(parent.path()).unwrap();
        let path = dir.path().to_owned();
        fs::write(path.join("left"), "").unwrap();

        drop(dir);
        assert!(path.join("left").exists());

        let removed = async {
            while path.exists() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(Duration::from_secs(30), removed).await.unwrap();
    }
}
