//! `muster executor`: runs a runner's commands in another container, where bubblewrap cannot be
//! used.
//!
//! It takes one connection at a time, and runs one command for each. It sends neither a response
//! nor the next hello while a process of a command is alive.

use std::{
    collections::BTreeMap,
    env,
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
use tokio::{
    io::{self, AsyncReadExt},
    net::TcpListener,
    time::{self, Instant, sleep},
};

use super::{
    launch::{Launch, Pipes},
    local::LocalSandbox,
    protocol::{CACHE_DIR, CHECKOUT_DIR, Connection, Hello, RunRequest, RunResponse},
    usage,
};
use crate::{boundary::boundary, files};

/// This is long, because the runner copies the checkout in between the hello and its request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3600);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a command's processes get to die.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);
const KILL_INTERVAL: Duration = Duration::from_millis(5);

/// A `MUSTER_` variable is taken for a secret if its name holds one of these.
const SECRET_NAME_PARTS: &[&str] = &[
    "KEY",    // an API key, or a TLS key's file
    "SECRET", // anything that calls itself one
    "_URL",   // a URL can hold a password
];

/// The image's variables that a command does not inherit, because it is given its own.
const REPLACED_ENV: &[&str] = &[
    "HOME",       // its temporary directory
    "TMPDIR",     // the same
    "CARGO_HOME", // in the download cache
    "GOMODCACHE", // the same
];

/// Makes `waitpid` see every kind of child, those made with `clone` too.
#[cfg(target_os = "linux")]
const EVERY_CHILD: WaitPidFlag = WaitPidFlag::__WALL;
#[cfg(not(target_os = "linux"))]
const EVERY_CHILD: WaitPidFlag = WaitPidFlag::empty();

/// Serves until it is dropped. `shared` is the directory that the runner sees too, and each
/// directory in `clear` is emptied after every command.
pub async fn serve(listener: TcpListener, shared: &Path, clear: &[PathBuf]) -> Result<()> {
    ensure_no_secrets_in_env()?;
    let shared_dir = shared
        .canonicalize()
        .with_context(|| format!("cannot use {}", shared.display()))?;
    become_supervisor()?;

    loop {
        let (stream, _) = listener.accept().await?;
        let mut connection = Connection::new(stream);
        let response = handle(&mut connection, &shared_dir, clear).await;

        kill_descendants().await?;
        for dir in clear {
            files::clear(dir)
                .await
                .with_context(|| format!("cannot empty {}", dir.display()))?;
        }

        if let Ok(Some(response)) = response {
            let _ = time::timeout(RESPONSE_TIMEOUT, connection.send(&response)).await;
        }
    }
}

fn ensure_no_secrets_in_env() -> Result<()> {
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(is_secret) {
            bail!(
                "{} is set, and checks would be able to read it. Give it to the runner alone",
                name.display()
            );
        }
    }
    Ok(())
}

fn is_secret(name: &str) -> bool {
    name.starts_with("MUSTER_") && SECRET_NAME_PARTS.iter().any(|part| name.contains(part))
}

#[cfg(target_os = "linux")]
fn become_supervisor() -> Result<()> {
    // Orphans become this process's children, so that none of them can hide.
    nix::sys::prctl::set_child_subreaper(true)?;
    // A check runs as the same user, and could otherwise trace this process.
    nix::sys::prctl::set_dumpable(false)?;
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn become_supervisor() -> Result<()> {
    bail!("the executor needs Linux")
}

/// Runs the connection's one command. Returns the response to send, if one is due.
async fn handle(
    connection: &mut Connection,
    shared_dir: &Path,
    clear: &[PathBuf],
) -> io::Result<Option<RunResponse>> {
    let hello = Hello {
        nonce: rand::random(),
        shared_dir: shared_dir.into(),
        boundary: boundary(),
    };
    connection.send(&hello).await?;

    let request: RunRequest = connection.receive(REQUEST_TIMEOUT).await?;
    if request.nonce != hello.nonce {
        return Ok(None);
    }

    // Nothing keeps a command from writing anywhere in these.
    let mut writable = clear.to_vec();
    writable.push(shared_dir.into());

    let limits = request.all_limits();
    let sandbox = LocalSandbox::plain(command_env(request.env), limits, shared_dir, &writable);
    let Some(timeout) = request.timeout else {
        let relay = async |pipes| Ok(relay(connection, pipes).await?);
        let _ = sandbox.with_pipes(&request.script, relay).await;
        return Ok(None);
    };

    let checkout = shared_dir.join(CHECKOUT_DIR);
    let cache = shared_dir.join(CACHE_DIR);
    let launch = Launch {
        script: &request.script,
        checkout: Some(&checkout),
        cache: Some(&cache),
        writable_cache: request.writable_cache,
        timeout,
        ..Launch::default()
    };
    tokio::select! {
        outcome = sandbox.run(launch) => Ok(Some(outcome.map_err(|error| error.message))),
        _hung_up = connection.stream.read_u8() => Ok(None),
    }
}

/// The image's own variables, which say where its toolchains are, and then the runner's.
fn command_env(from_runner: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in env::vars_os() {
        if let Some(name) = name.to_str()
            && let Some(value) = value.to_str()
            && !REPLACED_ENV.contains(&name)
        {
            variables.insert(name.into(), value.into());
        }
    }

    variables.insert("CI".into(), "true".into());
    variables.extend(from_runner);
    variables
}

/// Joins the connection to a command's input and output, until either side closes.
async fn relay(connection: &mut Connection, mut pipes: Pipes) -> io::Result<u64> {
    let (mut from_runner, mut to_runner) = io::split(&mut connection.stream);
    tokio::select! {
        copied = io::copy(&mut from_runner, &mut pipes.stdin) => copied,
        copied = io::copy(&mut pipes.stdout, &mut to_runner) => copied,
    }
}

/// Kills all that the command left, until the kernel says that this process has no child.
///
/// An empty `/proc` would prove nothing: a check can lower this process's limits until it cannot
/// open a file there.
async fn kill_descendants() -> Result<()> {
    let deadline = Instant::now() + KILL_TIMEOUT;
    loop {
        for pid in usage::descendants(Pid::this()) {
            let _ = kill(pid, Signal::SIGKILL);
        }
        if reap_children() == Children::Gone {
            return Ok(());
        }

        ensure!(
            Instant::now() < deadline,
            "a check's processes cannot be ended, so the container must be restarted"
        );
        sleep(KILL_INTERVAL).await;
    }
}

#[derive(PartialEq)]
enum Children {
    Gone,
    Remaining,
}

/// Reaps every child that has ended, without waiting for the others.
fn reap_children() -> Children {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG | EVERY_CHILD)) {
            Err(Errno::ECHILD) => return Children::Gone,
            Ok(WaitStatus::StillAlive) | Err(_) => return Children::Remaining,
            Ok(_reaped) => {}
        }
    }
}
