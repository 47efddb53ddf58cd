//! Copies and removes trees that checks have written.

use std::{fs, io, path::Path};

use tokio::process::Command;

/// A program that is given none of our settings.
fn keyless(program: &str) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Copies links as links, and keeps times, by which build tools know what is up to date.
pub async fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let copied = keyless("cp")
        .arg("-a")
        .args([from, to])
        .kill_on_drop(true)
        .output()
        .await?;
    if copied.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(
            String::from_utf8_lossy(&copied.stderr).trim(),
        ))
    }
}

/// Follows no link.
pub async fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) if tokio::fs::remove_dir_all(path).await.is_ok() => Ok(()),
        Ok(_) => {
            // A check can leave directories that their owner may not write to.
            keyless("chmod")
                .args(["-R", "u+rwX"])
                .arg(path)
                .output()
                .await?;
            tokio::fs::remove_dir_all(path).await
        }
    }
}

pub async fn empty(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        remove(&entry?.path()).await?;
    }
    Ok(())
}
