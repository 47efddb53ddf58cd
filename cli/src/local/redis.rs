//! A private Redis, or Valkey, that keeps nothing on disk.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{
    DataDir, Server,
    child::{Child, watched},
    data_dir::SocketDir,
    programs::Program,
};

pub async fn start(data: &DataDir) -> Result<Server> {
    let program = Program {
        names: &["redis-server", "valkey-server"],
        description: "Redis".into(),
        conda: "redis-server".into(),
        apt: "redis-server",
        brew: "redis",
    };
    let program = program.find_or_install(|_| true)?;
    let dir = data.private("redis")?;
    let sockets = SocketDir::near(&dir)?;
    // Redis removes its socket as it ends, so one that is still ending must not have the same path as this one.
    for stale in fs::read_dir(&dir)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "sock"))
    {
        let _ = fs::remove_file(stale.path());
    }
    let socket = sockets.path().join(format!("{}.sock", std::process::id()));

    let mut command = watched(&program);
    command.current_dir(&dir).args([
        "--port",
        "0",
        "--save",
        "",
        "--appendonly",
        "no",
        "--unixsocketperm",
        "600",
    ]);
    let mut child = Child::spawn(
        command.arg("--unixsocket").arg(&socket),
        &data.path().join("redis.log"),
    )?;
    let listening = async || tokio::net::UnixStream::connect(&socket).await.is_ok();
    ensure!(
        child
            .wait_until_ready(listening)
            .await
            .context("cannot start Redis")?,
        "cannot start Redis. {}",
        child.log_tail()
    );
    Ok(Server {
        url: format!("redis+unix://{}", socket.display()),
        _child: child,
        _sockets: sockets,
    })
}
