//! `muster executor`: runs a runner's commands in another container, where bubblewrap cannot be used.
//!
//! It takes one connection at a time, and each carries lines of JSON: a [`Hello`], an [`RunRequest`], and then either the
//! outcome or the command's own input and output. It neither answers nor greets while a process of a command is alive.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{Instant, sleep, timeout},
};

use super::{Finished, Launch, Local, Pipes, usage};
use crate::{config::Limits, files};

pub(super) const CHECKOUT: &str = "checkout";
pub(super) const CACHE: &str = "cache";

#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    /// The order must repeat it. So one that a check left waiting on the port, before it was ended, is not obeyed.
    pub turn: u64,
    pub shared: PathBuf,
    pub boundary: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunRequest {
    pub turn: u64,
    pub script: String,
    pub env: BTreeMap<String, String>,
    pub limits: Limits,
    pub fills_cache: bool,
    /// With none, the connection becomes the command's input and output.
    pub timeout: Option<Duration>,
}

/// The outcome, or why the command could not be started.
pub(super) type Answer = std::result::Result<Finished, String>;

pub(super) struct Link(pub BufReader<TcpStream>);

impl Link {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0
            .write_all((serde_json::to_string(message)? + "\n").as_bytes())
            .await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> io::Result<T> {
        let mut line = Vec::new();
        timeout(
            patience,
            (&mut self.0).take(8 << 20).read_until(b'\n', &mut line),
        )
        .await??;
        Ok(serde_json::from_slice(&line)?)
    }
}

/// Serves until it is dropped.
pub async fn serve(listener: TcpListener, shared: &Path, clear: &[PathBuf]) -> Result<()> {
    let is_secret = |name: &str| {
        name.starts_with("MUSTER_") && ["KEY", "SECRET", "_URL"].iter().any(|it| name.contains(it))
    };
    if let Some((name, _)) =
        std::env::vars_os().find(|(name, _)| name.to_str().is_some_and(is_secret))
    {
        bail!(
            "{} is set, and checks would be able to read it. Give it to the runner alone",
            name.display()
        );
    }
    let shared = shared
        .canonicalize()
        .with_context(|| format!("cannot use {}", shared.display()))?;
    take_charge()?;
    loop {
        let mut link = Link(BufReader::new(listener.accept().await?.0));
        let answer = handle(&mut link, &shared).await;
        end_descendants().await?;
        for dir in clear {
            files::empty(dir)
                .await
                .with_context(|| format!("cannot empty {}", dir.display()))?;
        }
        if let Ok(Some(answer)) = answer {
            let _ = timeout(Duration::from_secs(10), link.send(&answer)).await;
        }
    }
}

/// Orphans become our children, so that none hides. And a check, though it is the same user, cannot trace us.
#[cfg(target_os = "linux")]
fn take_charge() -> Result<()> {
    nix::sys::prctl::set_child_subreaper(true)?;
    Ok(nix::sys::prctl::set_dumpable(false)?)
}

#[cfg(not(target_os = "linux"))]
fn take_charge() -> Result<()> {
    bail!("the executor needs Linux")
}

async fn handle(link: &mut Link, shared: &Path) -> io::Result<Option<Answer>> {
    let turn = rand::random();
    link.send(&Hello {
        turn,
        shared: shared.into(),
        boundary: crate::boundary(),
    })
    .await?;
    // The runner copies the checkout in meanwhile.
    let order: RunRequest = link.receive(Duration::from_secs(3600)).await?;
    if order.turn != turn {
        return Ok(None);
    }
    // The image's own variables say where its toolchains are.
    let ours = ["HOME", "TMPDIR", "CARGO_HOME", "GOMODCACHE"];
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let env = inherited
        .filter(|(name, _)| !ours.contains(&name.as_str()))
        .chain([("CI".into(), "true".into())]);
    let local = Local::plain(env.chain(order.env).collect(), order.limits, shared);
    let Some(timeout) = order.timeout else {
        let relay = async |Pipes { mut to, mut from }| {
            let (mut input, mut output) = io::split(&mut link.0);
            tokio::select! {
                ended = io::copy(&mut input, &mut to) => Ok(ended?),
                ended = io::copy(&mut from, &mut output) => Ok(ended?),
            }
        };
        let _ = local.with_pipes(&order.script, relay).await;
        return Ok(None);
    };
    let (work, cache) = (shared.join(CHECKOUT), shared.join(CACHE));
    let (script, fills_cache) = (order.script.as_str(), order.fills_cache);
    let launch = Launch {
        script,
        work: Some(&work),
        cache: Some(&cache),
        fills_cache,
        timeout,
        ..Launch::default()
    };
    tokio::select! {
        outcome = local.run(launch) => Ok(Some(outcome.map_err(|trouble| trouble.why))),
        _hung_up = link.0.read_u8() => Ok(None),
    }
}

/// Only the kernel's word that we have no child counts: a check can lower our limits until `/proc` reads as empty.
async fn end_descendants() -> Result<()> {
    let patience = Instant::now() + Duration::from_secs(10);
    loop {
        for pid in usage::descendants(Pid::this().as_raw()) {
            let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG | EVERY_CHILD)) {
                Err(Errno::ECHILD) => return Ok(()),
                Ok(WaitStatus::StillAlive) | Err(_) => break,
                Ok(_) => {}
            }
        }
        ensure!(
            Instant::now() < patience,
            "a check's processes cannot be ended, so the container must be restarted"
        );
        sleep(Duration::from_millis(5)).await;
    }
}

#[cfg(target_os = "linux")]
const EVERY_CHILD: WaitPidFlag = WaitPidFlag::__WALL;
#[cfg(not(target_os = "linux"))]
const EVERY_CHILD: WaitPidFlag = WaitPidFlag::empty();
