//! A private Redis, or Valkey, that keeps nothing on disk.

use std::{
    fs,
    path::{Path, PathBuf},
    process,
};

use anyhow::{Context, Result, ensure};
use futures_util::future::LocalBoxFuture;
use tokio::net::UnixStream;

use super::{
    child::{Child, Startup, watched},
    data_dir::DataDir,
    programs::Program,
    server::{Launcher, Server, SocketDir},
};

/// Starts Redis, with its socket and its log in the data directory.
pub async fn start(data: &DataDir) -> Result<Server> {
    let program = Program {
        names: &["redis-server", "valkey-server"],
        description: "Redis".into(),
        conda_package: "redis-server".into(),
        apt_package: "redis-server",
        brew_formula: "redis",
    };
    let redis = program.find_or_install(|_| true)?;

    let dir = data.private_subdir("redis")?;
    let sockets = SocketDir::for_server_in(&dir)?;
    remove_old_sockets(&dir)?;
    // Redis removes its socket as it exits, so a predecessor must not have had the same path.
    let socket = sockets.path().join(format!("{}.sock", process::id()));

    let url = format!("redis+unix://{}", socket.display());
    let launch = Launch {
        redis,
        dir,
        socket,
        log: data.path().join("redis.log"),
    };

    let child = launch.start().await?;
    Ok(Server::new(url, launch, child, sockets))
}

/// What it takes to start the server.
struct Launch {
    redis: PathBuf,
    dir: PathBuf,
    socket: PathBuf,
    log: PathBuf,
}

impl Launcher for Launch {
    fn name(&self) -> &'static str {
        "Redis"
    }

    fn launch(&self) -> LocalBoxFuture<'_, Result<Child>> {
        Box::pin(self.start())
    }
}

impl Launch {
    async fn start(&self) -> Result<Child> {
        let mut command = watched(&self.redis);
        command
            .current_dir(&self.dir)
            .args(["--port", "0"])
            .args(["--save", ""])
            .args(["--appendonly", "no"])
            .args(["--unixsocketperm", "600"])
            .arg("--unixsocket")
            .arg(&self.socket);
        let mut child = Child::spawn(&mut command, &self.log)?;

        let is_listening = async || UnixStream::connect(&self.socket).await.is_ok();
        let startup = child
            .wait_until_ready(is_listening)
            .await
            .context("cannot start Redis")?;
        ensure!(
            startup == Startup::Ready,
            "cannot start Redis. {}",
            child.log_tail()
        );
        Ok(child)
    }
}

fn remove_old_sockets(dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir)?.flatten() {
        let path = entry.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "sock")
        {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
