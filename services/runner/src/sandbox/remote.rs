//! The runner's side of an executor.
//!
//! A command gets copies of its checkout and cache in the shared directory, so it never sees the runner's own files. We
//! touch that directory only between a greeting and an order, and after an answer, when no command is alive.

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{anyhow, ensure};
use tokio::{
    io::{self, BufReader},
    net::TcpStream,
    time::{Instant, sleep},
};

use super::{
    Finished, Launch, Pipes, Result,
    executor::{Answer, CACHE, CHECKOUT, Hello, Link, RunRequest},
};
use crate::{
    config::{Config, Limits},
    error::CheckError,
    files,
};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Remote {
    address: SocketAddr,
    /// From the first greeting, before any check has run there.
    shared: PathBuf,
    pub boundary: String,
    env: BTreeMap<String, String>,
    limits: Limits,
}

impl Remote {
    /// Waits for the executor, and tries a command whose work must come back.
    pub async fn tested(
        address: SocketAddr,
        config: &Config,
        own_dir: &Path,
    ) -> anyhow::Result<Self> {
        let patience = Instant::now() + PATIENCE;
        let Hello {
            shared, boundary, ..
        } = loop {
            match greeted(address).await {
                Ok((_, greeting)) => break greeting,
                Err(cause) if Instant::now() > patience => {
                    return Err(anyhow!("no executor is at {address}: {cause}"));
                }
                Err(_) => sleep(Duration::from_millis(200)).await,
            }
        };
        let own_dir = own_dir.canonicalize()?;
        ensure!(
            !own_dir.starts_with(&shared) && !shared.starts_with(&own_dir),
            "--dir must be apart from {shared:?}"
        );
        let remote = Remote {
            address,
            shared,
            boundary,
            env: config.env.clone(),
            limits: config.limits,
        };
        let work = tempfile::tempdir_in(own_dir.join("jobs"))?;
        let trial = Launch {
            script: "touch written",
            work: Some(work.path()),
            timeout: PATIENCE,
            ..Launch::default()
        };
        let why = remote
            .run(trial)
            .await
            .map_or_else(|trouble| trouble.why, |finished| finished.output);
        let hint = "Both must run as one user, and see its --shared directory at one path";
        ensure!(
            work.path().join("written").exists(),
            "the executor does not work ({why}). {hint}"
        );
        Ok(remote)
    }

    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        let mut link = self.order(launch, Some(launch.timeout)).await?;
        let finished = link
            .receive::<Answer>(launch.timeout.saturating_add(PATIENCE))
            .await
            .map_err(lost)?;
        let finished = finished.map_err(CheckError::transient)?;
        for (name, ours) in [
            (CHECKOUT, launch.work),
            (CACHE, launch.cache.filter(|_| launch.fills_cache)),
        ] {
            let (theirs, Some(ours)) = (self.shared.join(name), ours) else {
                continue;
            };
            // A link in its place would lead us to files that only we can see.
            if !fs::symlink_metadata(&theirs).is_ok_and(|it| it.is_dir()) {
                return Err(CheckError::permanent(format!(
                    "the command removed or replaced its {name}"
                )));
            }
            files::remove(ours).await?;
            files::copy(&theirs, ours).await?;
        }
        files::empty(&self.shared).await?;
        Ok(finished)
    }

    pub async fn with_pipes<T>(
        &self,
        script: &str,
        talk: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        let (from, to) = io::split(
            self.order(
                Launch {
                    script,
                    ..Launch::default()
                },
                None,
            )
            .await?
            .0,
        );
        talk(Pipes {
            to: Box::new(to),
            from: Box::new(from),
        })
        .await
    }

    async fn order(&self, launch: Launch<'_>, timeout: Option<Duration>) -> Result<Link> {
        let (mut link, Hello { turn, .. }) = greeted(self.address).await.map_err(lost)?;
        files::empty(&self.shared).await?;
        for (name, ours) in [(CHECKOUT, launch.work), (CACHE, launch.cache)] {
            match ours {
                Some(ours) => files::copy(ours, &self.shared.join(name)).await?,
                None => fs::create_dir(self.shared.join(name))?,
            }
        }
        let (script, env) = (launch.script.into(), self.env.clone());
        let order = RunRequest {
            turn,
            script,
            env,
            limits: self.limits,
            fills_cache: launch.fills_cache,
            timeout,
        };
        link.send(&order).await.map_err(lost)?;
        Ok(link)
    }
}

async fn greeted(address: SocketAddr) -> io::Result<(Link, Hello)> {
    let mut link = Link(BufReader::new(TcpStream::connect(address).await?));
    let greeting = link.receive(PATIENCE).await?;
    Ok((link, greeting))
}

fn lost(cause: io::Error) -> CheckError {
    CheckError::transient(format!("the executor did not answer: {cause}"))
}
