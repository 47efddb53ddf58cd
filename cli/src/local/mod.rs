//! Runs Postgres and Redis as child processes in a data directory, reachable only through private sockets.

mod child;
mod data_dir;
mod postgres;
mod programs;
mod redis;

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use nix::unistd::Uid;

pub use self::{
    child::{Child, watched},
    data_dir::DataDir,
    postgres::start as postgres,
    redis::start as redis,
};

/// A running server. It stops when this is dropped, and when this process ends in any other way.
pub struct Server {
    url: String,
    _child: child::Child,
    _sockets: data_dir::SocketDir,
}

impl Server {
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// The default data directory. The programs that Muster installs go beside it.
pub fn home() -> Result<PathBuf> {
    if Uid::effective().is_root() {
        // Not under /root, from where the user that Postgres runs as could start no program.
        return Ok("/var/lib/muster".into());
    }
    let shared = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    let shared = shared.or_else(|| Some(env::home_dir()?.join(".local/share")));
    Ok(shared
        .context("there is no home directory; set HOME or XDG_DATA_HOME")?
        .join("muster"))
}
