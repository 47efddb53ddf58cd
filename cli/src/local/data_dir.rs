//! The data directory: private, and used for servers by one process at a time.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use muster_common::auth;
use secrecy::{ExposeSecret, SecretString};
use tempfile::{NamedTempFile, TempDir};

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
        // A directory that holds someone else's files is not ours to close. What we put in it is closed all the same.
        if fs::read_dir(path).with_context(unusable)?.next().is_none() {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        }
        let lock = File::create(path.join("lock")).with_context(unusable)?;
        Ok(DataDir {
            path: path.canonicalize()?,
            lock,
        })
    }

    /// Takes the directory for this process's servers.
    pub async fn claim(&self) -> Result<()> {
        // One that was just killed takes a moment to let go.
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.lock.try_lock().is_err() {
            if Instant::now() > deadline {
                bail!(
                    "another Muster is using {}; give this one its own --data-dir",
                    self.path.display()
                );
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A secret that is generated once, also when two processes start together.
    pub fn secret(&self, name: &str, prefix: &str) -> Result<SecretString> {
        if !self.path.join(name).exists() {
            let _ = self
                .written(&auth::generate(prefix).into())?
                .persist_noclobber(self.path.join(name));
        }
        self.saved(name)?.with_context(|| {
            format!(
                "{} is empty; delete it to have a new one made",
                self.path.join(name).display()
            )
        })
    }

    pub fn saved(&self, name: &str) -> Result<Option<SecretString>> {
        match fs::read_to_string(self.path.join(name)) {
            Ok(saved) => Ok(Some(saved.trim().to_owned())
                .filter(|saved| !saved.is_empty())
                .map(SecretString::from)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error)
                .with_context(|| format!("cannot read {}", self.path.join(name).display())),
        }
    }

    pub fn save(&self, name: &str, secret: &SecretString) -> Result<()> {
        Ok(self
            .written(secret)?
            .persist(self.path.join(name))
            .map(drop)?)
    }

    /// A file that only its owner can read.
    fn written(&self, secret: &SecretString) -> Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(&self.path)?;
        writeln!(file, "{}", secret.expose_secret())?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    /// A subdirectory that is closed to other users.
    pub(super) fn private(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)?;
        Ok(path)
    }
}

/// Where a server's socket goes: its own directory, unless that path cannot be a socket's address.
pub(super) enum SocketDir {
    Own(PathBuf),
    Temporary(TempDir),
}

impl SocketDir {
    pub fn near(dir: &Path) -> Result<Self> {
        // An address holds about 100 bytes, and this one must also pass through URLs and settings unharmed.
        let plain = |text: &str| {
            text.len() <= 80
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        };
        if dir.to_str().is_some_and(plain) {
            return Ok(SocketDir::Own(dir.into()));
        }
        let private = Permissions::from_mode(0o700);
        Ok(SocketDir::Temporary(
            tempfile::Builder::new()
                .prefix("muster-")
                .permissions(private)
                .tempdir_in("/tmp")?,
        ))
    }

    pub fn path(&self) -> &Path {
        match self {
            SocketDir::Own(path) => path,
            SocketDir::Temporary(dir) => dir.path(),
        }
    }
}
