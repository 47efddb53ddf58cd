//! `muster executor`: runs a runner's checks in a container that holds no key.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Result, ensure};

use crate::server::{process::listen, signals::run_until_signal};

#[derive(clap::Args)]
pub struct Args {
    /// Where to wait for the runner; it must be on loopback
    #[arg(long, default_value = "127.0.0.1:50060", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// A directory that the runner sees at the same path. ALL IN IT IS REMOVED before each command
    #[arg(long, value_name = "DIR")]
    shared: PathBuf,
    /// Another directory that checks can write, to be emptied after each command
    #[arg(long, value_name = "DIR")]
    clear: Vec<PathBuf>,
}

pub async fn run(args: Args) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "--listen must be on loopback: the executor runs whatever it is sent"
    );

    let listener = listen(args.listen, "--listen").await?;
    println!("The executor is listening on {}", listener.local_addr()?);

    let serving = muster_runner::executor::serve(listener, &args.shared, &args.clear);
    run_until_signal(serving).await
}
