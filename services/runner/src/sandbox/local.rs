//! Runs commands as children of this process, under bubblewrap where it works.

use std::{
    collections::BTreeMap,
    os::unix::{fs::chown, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::bail;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, Uid},
};
use tempfile::TempDir;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::{Finished, Launch, Pipes, Result, bubblewrap, usage};
use crate::{
    config::{Config, Limits},
    error::CheckError,
    output::Output,
};

/// Who commands run as when the runner is root: `nobody`.
const UNPRIVILEGED: u32 = 65_534;

pub struct Local {
    /// `None` runs plain processes.
    view: Option<bubblewrap::View>,
    env: BTreeMap<String, String>,
    limits: Limits,
    scratch: PathBuf,
}

/// Dropping it ends the whole process tree.
struct Running {
    child: Child,
    group: Pid,
    _tmp: TempDir,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = killpg(self.group, Signal::SIGKILL);
    }
}

impl Local {
    /// Tries bubblewrap on a command that must be able to write its checkout, and unable to see `own_dir`.
    pub async fn tested(config: &Config, own_dir: &Path, scratch: &Path) -> anyhow::Result<Self> {
        let (view, env) = bubblewrap::View::of_this_machine(config, own_dir);
        let mut sandbox = Local {
            view: Some(view),
            env,
            limits: config.limits,
            scratch: scratch.into(),
        };
        let work = tempfile::tempdir_in(scratch)?;
        let trial = async {
            sandbox.hand_over(&[work.path()]).await?;
            let script = format!(
                "touch written && ! test -w /usr && ! test -e '{}'",
                scratch.display().to_string().replace('\'', r"'\''")
            );
            sandbox
                .run(Launch {
                    script: &script,
                    work: Some(work.path()),
                    timeout: Duration::from_secs(30),
                    ..Launch::default()
                })
                .await
        };
        let why = match trial.await {
            Ok(Finished { exit: Ok(0), .. }) => return Ok(sandbox),
            Ok(failed) => format!("{}: {}", failed.ending(), failed.output.trim()),
            Err(trouble) => trouble.why,
        };
        if !config.allow_unsandboxed {
            bail!(
                "bubblewrap does not work here ({why}). Install it, or set allow_unsandboxed in the runner's configuration"
            );
        }
        tracing::warn!(
            why,
            "bubblewrap does not work here, so checks run WITHOUT A SANDBOX and can do all that this user can"
        );
        sandbox.view = None;
        sandbox.env.extend(
            std::env::var("PATH")
                .ok()
                .filter(|_| !config.env.contains_key("PATH"))
                .map(|path| ("PATH".into(), path)),
        );
        Ok(sandbox)
    }

    /// Plain processes, for an executor, whose container is the sandbox.
    pub fn plain(env: BTreeMap<String, String>, limits: Limits, scratch: &Path) -> Self {
        Local {
            view: None,
            env,
            limits,
            scratch: scratch.into(),
        }
    }

    pub fn isolation(&self) -> &'static str {
        if self.view.is_some() {
            "bubblewrap"
        } else {
            "process"
        }
    }

    /// Each bubblewrap sandbox has namespaces that nothing else shares. A plain process has the runner's own.
    pub fn boundary(&self) -> String {
        if self.view.is_some() {
            format!("bubblewrap:{:016x}", rand::random::<u64>())
        } else {
            crate::boundary()
        }
    }

    fn drops_root(&self) -> bool {
        self.view.is_some() && Uid::effective().is_root()
    }

    /// Gives directories to the user that commands run as.
    pub async fn hand_over(&self, dirs: &[&Path]) -> Result<()> {
        if self.drops_root() {
            Command::new("chown")
                .args(["-hR", &format!("{UNPRIVILEGED}:{UNPRIVILEGED}")])
                .args(dirs)
                .output()
                .await?;
        }
        Ok(())
    }

    /// Standard input and output are pipes, and standard error goes with the output.
    fn spawn(&self, launch: Launch<'_>) -> Result<Running> {
        let tmp = tempfile::tempdir_in(&self.scratch)?;
        if self.drops_root() {
            chown(tmp.path(), Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
        }
        let (mut command, seen_tmp, seen_cache) = match &self.view {
            Some(view) => (
                view.command(
                    &launch,
                    tmp.path(),
                    self.drops_root().then_some(UNPRIVILEGED),
                ),
                "/tmp".as_ref(),
                "/cache".as_ref(),
            ),
            None => (
                Command::new("/usr/bin/env"),
                tmp.path(),
                launch.cache.unwrap_or(tmp.path()),
            ),
        };
        // The size is in blocks of 512 bytes.
        let prelude = format!(
            "ulimit -c 0; ulimit -f {}; exec /bin/sh -c \"$1\" 2>&1",
            self.limits.file_mb.saturating_mul(2048)
        );
        command
            .args(["/bin/sh", "-c", &prelude, "sh", launch.script])
            .current_dir(launch.work.unwrap_or(tmp.path()));
        command.env_clear().envs([
            ("HOME", seen_tmp),
            ("TMPDIR", seen_tmp),
            ("MUSTER_CACHE", seen_cache),
        ]);
        let downloads = [("CARGO_HOME", "cargo"), ("GOMODCACHE", "go")];
        let only_for_setup = [
            ("PIP_CACHE_DIR", "pip"),
            ("UV_CACHE_DIR", "uv"),
            ("npm_config_cache", "npm"),
        ]
        .into_iter()
        .filter(|_| launch.fills_cache);
        command
            .envs(
                downloads
                    .into_iter()
                    .chain(only_for_setup)
                    .map(|(name, dir)| (name, seen_cache.join(dir))),
            )
            .envs(&self.env);
        command
            .process_group(0)
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = command.spawn().map_err(|cause| {
            CheckError::transient(format!("cannot start {}: {cause}", self.isolation()))
        })?;
        let group = Pid::from_raw(
            child
                .id()
                .ok_or_else(|| CheckError::transient("the command vanished"))?
                .cast_signed(),
        );
        Ok(Running {
            child,
            group,
            _tmp: tmp,
        })
    }

    pub async fn with_pipes<T>(
        &self,
        script: &str,
        talk: impl AsyncFnOnce(Pipes) -> Result<T>,
    ) -> Result<T> {
        let mut running = self.spawn(Launch {
            script,
            ..Launch::default()
        })?;
        let (to, from) = running
            .child
            .stdin
            .take()
            .zip(running.child.stdout.take())
            .ok_or_else(|| CheckError::transient("no pipes"))?;
        tokio::select! {
            outcome = talk(Pipes { to: Box::new(to), from: Box::new(from) }) => outcome,
            cap = self.outgrown(running.group) => Err(CheckError::permanent(format!("it was stopped at its cap of {cap}"))),
        }
    }

    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        let mut running = self.spawn(launch)?;
        let (group, child, mut output) = (running.group, &mut running.child, Output::default());
        drop(child.stdin.take());
        let (mut stdout, stderr) = child
            .stdout
            .take()
            .zip(child.stderr.take())
            .ok_or_else(|| CheckError::transient("no pipes"))?;
        let most = self.limits.output_mb << 20;
        let flooded = async {
            match output.fill(&mut stdout, most).await {
                true => format!("{} MB of output", self.limits.output_mb),
                false => std::future::pending().await,
            }
        };
        let exit = tokio::select! {
            status = child.wait() => status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or(0))).map_err(|it| it.to_string()),
            cap = flooded => Err(cap),
            cap = self.outgrown(group) => Err(cap),
            () = sleep(launch.timeout) => Err(format!("{} seconds", launch.timeout.as_secs())),
        };
        let _ = killpg(group, Signal::SIGKILL);

        // The pipes close when the last process has gone. Only the sandbox itself writes to the second.
        let (mut stderr, mut complaint) = (stderr.take(2000), String::new());
        let rest = async {
            tokio::join!(
                output.fill(&mut stdout, most),
                stderr.read_to_string(&mut complaint)
            )
        };
        let _ = timeout(Duration::from_secs(2), rest).await;
        match exit {
            Ok(1) if complaint.starts_with("bwrap:") && output.is_empty() => {
                Err(CheckError::transient(complaint.trim()))
            }
            exit => Ok(Finished {
                exit,
                output: output.text(),
            }),
        }
    }

    /// Returns when the tree under `root` has more memory or processes than it may.
    async fn outgrown(&self, root: Pid) -> String {
        loop {
            sleep(Duration::from_millis(100)).await;
            let (processes, bytes) = usage::of_tree(root.as_raw());
            match self.limits {
                Limits { memory_mb, .. } if bytes >> 20 > memory_mb => {
                    return format!("{memory_mb} MB of memory");
                }
                Limits {
                    processes: most, ..
                } if processes > most => return format!("{most} processes"),
                _ => {}
            }
        }
    }
}
