//! A running Postgres or Redis, and the directory of its socket.

use std::{
    convert::Infallible,
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use tempfile::TempDir;

use super::{child::Child, supervisor::Supervisor};

/// A socket's address holds about 100 bytes, and the socket's own name needs some of them.
const MAX_SOCKET_DIR_BYTES: usize = 80;

/// Starts one server, as often as it is asked to, and always at the same address.
pub(super) trait Launcher: Send + Sync {
    /// What messages call the server.
    fn name(&self) -> &'static str;

    /// Starts the server, and waits until it is ready.
    fn launch(&self) -> LocalBoxFuture<'_, Result<Child>>;
}

/// A running server. It stops when this is dropped, and when this process ends in any other way.
pub struct Server {
    url: String,
    launcher: Box<dyn Launcher>,
    // Fields are dropped in order, so the server has stopped before its socket is removed.
    child: Child,
    _sockets: SocketDir,
}

impl Server {
    pub(super) fn new(
        url: String,
        launcher: impl Launcher + 'static,
        child: Child,
        sockets: SocketDir,
    ) -> Self {
        Server {
            url,
            launcher: Box::new(launcher),
            child,
            _sockets: sockets,
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Restarts the server whenever it ends. It returns only with the reason for giving up.
    pub async fn keep_running(&mut self, supervisor: &Supervisor<'_>) -> Result<Infallible> {
        let launch = async || self.launcher.launch().await;
        supervisor
            .keep_running(self.launcher.name(), &mut self.child, launch)
            .await
    }
}

/// Where a server's socket goes.
pub(super) enum SocketDir {
    /// The server's own directory.
    Own(PathBuf),
    /// A stand-in for a directory whose path cannot be part of a socket's address.
    Temporary(TempDir),
}

impl SocketDir {
    pub fn for_server_in(dir: &Path) -> Result<Self> {
        if dir.to_str().is_some_and(fits_in_an_address) {
            return Ok(SocketDir::Own(dir.into()));
        }

        let temporary = tempfile::Builder::new()
            .prefix("muster-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in("/tmp")?;
        Ok(SocketDir::Temporary(temporary))
    }

    pub fn path(&self) -> &Path {
        match self {
            SocketDir::Own(path) => path,
            SocketDir::Temporary(dir) => dir.path(),
        }
    }
}

/// Whether a path is short enough for a socket, and passes through URLs and settings unchanged.
fn fits_in_an_address(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
    path.len() <= MAX_SOCKET_DIR_BYTES && path.bytes().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_plain_path_fits_in_an_address() {
        assert!(fits_in_an_address("/home/a_b/.local/muster-1"));
        assert!(!fits_in_an_address("/home/a b"));
        assert!(!fits_in_an_address(&"/a".repeat(41)));
    }
}
