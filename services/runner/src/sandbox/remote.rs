//! The runner's side of an executor.
//!
//! A command gets copies of its checkout and cache in the shared directory, so it never sees the
//! runner's own files. The runner touches that directory only while no command is alive: between a
//! hello and a request, and after a response.

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{anyhow, ensure};
use backon::{ConstantBuilder, Retryable};
use tokio::{io, net::TcpStream, time::Instant};

use super::{
    launch::{Finished, Launch, Pipes},
    protocol::{CACHE_DIR, CHECKOUT_DIR, Connection, DiskLimits, Hello, RunRequest, RunResponse},
};
use crate::{
    config::{Config, Limits},
    error::{CheckError, Result},
    files,
};

/// How long a runner that is starting waits for its executor to start too.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
const STARTUP_RETRY_DELAY: Duration = Duration::from_millis(200);
const SELF_TEST_TIMEOUT: Duration = Duration::from_secs(60);
const HELLO_TIMEOUT: Duration = Duration::from_secs(60);

/// How long after a command's own timeout the executor's response may still come.
const RESPONSE_GRACE: Duration = Duration::from_secs(60);

pub struct RemoteSandbox {
    address: SocketAddr,
    /// This and the boundary come from the first hello, before any check has run in the executor.
    shared_dir: PathBuf,
    boundary: String,
    env: BTreeMap<String, String>,
    /// More variables, for the commands that have a network.
    pub network_env: BTreeMap<String, String>,
    limits: Limits,
}

impl RemoteSandbox {
    /// Waits for the executor, and makes sure that it works.
    pub async fn connect(
        address: SocketAddr,
        config: &Config,
        state_dir: &Path,
        scratch: &Path,
    ) -> anyhow::Result<Self> {
        let Hello {
            shared_dir,
            boundary,
            ..
        } = first_hello(address).await?;

        let state_dir = state_dir.canonicalize()?;
        ensure!(
            !state_dir.starts_with(&shared_dir) && !shared_dir.starts_with(&state_dir),
            "--dir must be apart from {shared_dir:?}"
        );

        let sandbox = RemoteSandbox {
            address,
            shared_dir,
            boundary,
            env: config.env.clone(),
            network_env: BTreeMap::new(),
            limits: config.limits,
        };
        sandbox.self_test(scratch).await?;
        Ok(sandbox)
    }

    /// Runs a command that writes a file, which must come back.
    async fn self_test(&self, scratch: &Path) -> anyhow::Result<()> {
        let checkout = tempfile::tempdir_in(scratch)?;
        let launch = Launch {
            script: "touch written",
            checkout: Some(checkout.path()),
            timeout: SELF_TEST_TIMEOUT,
            ..Launch::default()
        };

        let why = match self.run(launch).await {
            Ok(finished) => finished.output,
            Err(error) => error.message,
        };
        ensure!(
            checkout.path().join("written").exists(),
            "the executor does not work ({why}). \
             Both must run as one user, and see its --shared directory at one path"
        );
        Ok(())
    }

    pub fn boundary(&self) -> &str {
        &self.boundary
    }

    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        let mut connection = self.start(launch, Some(launch.timeout)).await?;

        let timeout = launch.timeout.saturating_add(RESPONSE_GRACE);
        let response: RunResponse = connection.receive(timeout).await.map_err(no_answer)?;
        let finished = response.map_err(CheckError::transient)?;

        // The files of a command that was stopped at a cap are of no use, and may be vast.
        if finished.exit.is_ok() {
            if let Some(checkout) = launch.checkout {
                self.copy_back(CHECKOUT_DIR, checkout).await?;
            }
            if let Some(cache) = launch.cache
                && launch.writable_cache
            {
                self.copy_back(CACHE_DIR, cache).await?;
            }
        }
        files::clear(&self.shared_dir).await?;
        Ok(finished)
    }

    pub async fn with_pipes<T>(
        &self,
        script: &str,
        interact: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        let launch = Launch {
            script,
            ..Launch::default()
        };
        let connection = self.start(launch, None).await?;

        let (reader, writer) = io::split(connection.stream);
        let pipes = Pipes {
            stdin: Box::new(writer),
            stdout: Box::new(reader),
        };
        interact(pipes).await
    }

    /// Lays the command's files out, and asks the executor to run it.
    async fn start(&self, launch: Launch<'_>, timeout: Option<Duration>) -> Result<Connection> {
        let (mut connection, hello) = dial(self.address).await.map_err(no_answer)?;

        files::clear(&self.shared_dir).await?;
        self.copy_in(CHECKOUT_DIR, launch.checkout).await?;
        self.copy_in(CACHE_DIR, launch.cache).await?;

        let mut env = BTreeMap::new();
        if launch.network {
            env.extend(self.network_env.clone());
        }
        env.extend(self.env.clone());

        let request = RunRequest {
            nonce: hello.nonce,
            script: launch.script.into(),
            env,
            limits: self.limits,
            writable_cache: launch.writable_cache,
            timeout,
            disk: Some(DiskLimits {
                disk_mb: self.limits.disk_mb,
                min_free_mb: self.limits.min_free_mb,
            }),
        };
        connection.send(&request).await.map_err(no_answer)?;
        Ok(connection)
    }

    /// Makes `name` in the shared directory a copy of `original`, or empty if there is none.
    async fn copy_in(&self, name: &str, original: Option<&Path>) -> io::Result<()> {
        let copy = self.shared_dir.join(name);
        match original {
            Some(original) => files::copy(original, &copy).await,
            None => fs::create_dir(copy),
        }
    }

    /// Replaces `original` with what the command left at `name` in the shared directory.
    async fn copy_back(&self, name: &str, original: &Path) -> Result<()> {
        let copy = self.shared_dir.join(name);

        // A link in the directory's place would lead to files that only the runner can see.
        if !fs::symlink_metadata(&copy).is_ok_and(|metadata| metadata.is_dir()) {
            return Err(CheckError::permanent(format!(
                "the command removed or replaced its {name}"
            )));
        }

        files::remove(original).await?;
        files::copy(&copy, original).await?;
        Ok(())
    }
}

/// Dials until the executor is there.
async fn first_hello(address: SocketAddr) -> anyhow::Result<Hello> {
    let deadline = Instant::now() + STARTUP_TIMEOUT;
    let backoff = ConstantBuilder::new()
        .with_delay(STARTUP_RETRY_DELAY)
        .without_max_times();

    let attempt = || dial(address);
    let (_, hello) = attempt
        .retry(backoff)
        .when(|_| Instant::now() <= deadline)
        .await
        .map_err(|cause| anyhow!("no executor is at {address}: {cause}"))?;
    Ok(hello)
}

async fn dial(address: SocketAddr) -> io::Result<(Connection, Hello)> {
    let mut connection = Connection::new(TcpStream::connect(address).await?);
    let hello = connection.receive(HELLO_TIMEOUT).await?;
    Ok((connection, hello))
}

fn no_answer(cause: io::Error) -> CheckError {
    CheckError::transient(format!("the executor did not answer: {cause}"))
}
