//! A private Redis, or Valkey, that keeps nothing on disk.

use std::{fs, path::Path, process};

use anyhow::{Context, Result, ensure};
use tokio::net::UnixStream;

use super::{
    child::{Child, Startup, watched},
    data_dir::DataDir,
    programs::Program,
    server::{Server, SocketDir},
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

    let mut command = watched(&redis);
    command
        .current_dir(&dir)
        .args(["--port", "0"])
        .args(["--save", ""])
        .args(["--appendonly", "no"])
        .args(["--unixsocketperm", "600"])
        .arg("--unixsocket")
        .arg(&socket);
    let mut child = Child::spawn(&mut command, &data.path().join("redis.log"))?;

    let is_listening = async || UnixStream::connect(&socket).await.is_ok();
    let startup = child
        .wait_until_ready(is_listening)
        .await
        .context("cannot start Redis")?;
    ensure!(
        startup == Startup::Ready,
        "cannot start Redis. {}",
        child.log_tail()
    );

    let url = format!("redis+unix://{}", socket.display());
    Ok(Server::new(url, child, sockets))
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
