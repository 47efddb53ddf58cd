//! The data directory, which is private, and in which one process at a time may run servers.

use std::{
    env,
    fs::{self, DirBuilder, File, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use backon::{ConstantBuilder, Retryable};
use etcetera::{BaseStrategy, base_strategy::Xdg};
use muster_common::auth;
use nix::unistd::Uid;
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

/// The file in the data directory that holds the admin key, unless a variable does.
pub const ADMIN_KEY_FILE: &str = "admin-key";

/// Root's data directory. Under /root, the user that Postgres runs as could start no program.
const ROOT_HOME: &str = "/var/lib/muster";
const OWNER_ONLY: u32 = 0o700;

/// How long to wait for the lock. A process that was just killed takes a moment to release it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_RETRY: ConstantBuilder = ConstantBuilder::new()
    .with_delay(Duration::from_millis(50))
    .without_max_times();

/// The default data directory, on macOS as on Linux. Programs that Muster installs go beside it.
pub fn home() -> Result<PathBuf> {
    if Uid::effective().is_root() {
        return Ok(ROOT_HOME.into());
    }

    let data_home = match Xdg::new() {
        Ok(xdg) => xdg.data_dir(),
        // `Xdg` needs a home even when the variable is set, and a container's user may have none.
        Err(_) => env::var_os("XDG_DATA_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute())
            .context("there is no home directory; set HOME or XDG_DATA_HOME")?,
    };
    Ok(data_home.join("muster"))
}

pub struct DataDir {
    path: PathBuf,
    lock: File,
}

impl DataDir {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = || {
            format!(
                "cannot use {} as the data directory; choose another with --data-dir",
                path.display()
            )
        };
        fs::create_dir_all(path).with_context(unusable)?;

        // A directory that holds someone else's files keeps its permissions. What Muster puts in
        // it is private all the same.
        let is_empty = fs::read_dir(path).with_context(unusable)?.next().is_none();
        if is_empty {
            let _ = fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY));
        }

        let lock = File::create(path.join("lock")).with_context(unusable)?;
        Ok(DataDir {
            path: path.canonicalize()?,
            lock,
        })
    }

    /// Locks the directory for this process's servers.
    pub async fn claim(&self) -> Result<()> {
        let deadline = Instant::now() + LOCK_TIMEOUT;

        (|| async { self.lock.try_lock() })
            .retry(LOCK_RETRY)
            .when(|_| Instant::now() <= deadline)
            .await
            .map_err(|_| {
                anyhow!(
                    "another Muster is using {}; give this one its own --data-dir",
                    self.path.display()
                )
            })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The secret in the file `name`. It is generated once, even if two processes start together.
    pub fn secret(&self, name: &str, prefix: &str) -> Result<SecretString> {
        let path = self.path.join(name);

        if !path.exists() {
            let generated = self.write_temporary(&auth::generate(prefix).into())?;
            // If another process was first, its secret is the one that is read below.
            let _ = generated.persist_noclobber(&path);
        }

        self.saved(name)?.with_context(|| {
            format!(
                "{} is empty; delete it to have a new one made",
                path.display()
            )
        })
    }

    /// The secret in the file `name`, unless that is missing or blank.
    pub fn saved(&self, name: &str) -> Result<Option<SecretString>> {
        let path = self.path.join(name);

        match fs::read_to_string(&path) {
            Ok(text) if text.trim().is_empty() => Ok(None),
            Ok(text) => Ok(Some(text.trim().into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Replaces the secret in the file `name`.
    pub fn save(&self, name: &str, secret: &SecretString) -> Result<()> {
        self.write_temporary(secret)?
            .persist(self.path.join(name))?;
        Ok(())
    }

    /// Writes a secret to a new file that only its owner can read.
    fn write_temporary(&self, secret: &SecretString) -> Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(&self.path)?;
        writeln!(file, "{}", secret.expose_secret())?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    /// A subdirectory that is closed to other users.
    pub(super) fn private_subdir(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(OWNER_ONLY)
            .create(&path)?;
        Ok(path)
    }
}
