//! The user that Postgres runs as. It refuses to run as root.

use std::{
    fs::{self, File},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{MetadataExt, chown},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{Uid, User},
};

/// The descriptor that a child's watchdog takes for itself, and closes for the child.
const WATCHDOG_FD: i32 = 3;

/// The users that root may hand a new cluster to, best first.
const UNPRIVILEGED_USERS: &[&str] = &["postgres", "nobody"];

pub struct Account {
    /// `None` for this process's own user.
    user: Option<User>,
    /// The path by which that user reaches its directory.
    pub dir: PathBuf,
    /// The open directory that `dir` refers to, if it is a path in /proc.
    _open_dir: Option<File>,
}

impl Account {
    /// Chooses the user, and makes it the owner of both directories.
    pub fn owning(dir: &Path, socket_dir: &Path) -> Result<Self> {
        let mut account = Account {
            user: None,
            dir: dir.into(),
            _open_dir: None,
        };
        if !Uid::effective().is_root() {
            return Ok(account);
        }

        let user = unprivileged_user(dir)?;
        for owned in [dir, socket_dir] {
            chown(owned, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        }
        account.user = Some(user);

        if cfg!(target_os = "linux") {
            // An inherited descriptor lets the user reach the directory while those above it
            // stay closed.
            let mut open_dir = File::open(dir)?;
            if open_dir.as_raw_fd() == WATCHDOG_FD {
                open_dir = open_dir.try_clone()?;
            }
            fcntl(&open_dir, FcntlArg::F_SETFD(FdFlag::empty()))?;
            account.dir = format!("/proc/self/fd/{}", open_dir.as_raw_fd()).into();
            account._open_dir = Some(open_dir);
        }
        Ok(account)
    }

    /// Makes a command run as this user, with a clean environment.
    pub fn prepare(&self, mut command: Command) -> Command {
        // This process's environment holds keys, and may hold PG* variables for another server.
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            .current_dir("/");

        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }
}

/// The user that owns `dir` from an earlier start, or else one that the system provides.
fn unprivileged_user(dir: &Path) -> Result<User> {
    let owner = Uid::from_raw(fs::metadata(dir)?.uid());
    if !owner.is_root()
        && let Ok(Some(user)) = User::from_uid(owner)
    {
        return Ok(user);
    }

    UNPRIVILEGED_USERS
        .iter()
        .find_map(|name| User::from_name(name).ok()?)
        .context("Postgres cannot run as root, and there is no user named postgres or nobody")
}
