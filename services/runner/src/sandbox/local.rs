//! Runs commands as children of this process, under bubblewrap where it works.

use std::{
    collections::BTreeMap,
    env,
    os::unix::fs::chown,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::bail;
use nix::unistd::Uid;
use tokio::process::Command;

use super::{
    bubblewrap::{self, Bubblewrap},
    host::Host,
    launch::{Finished, Isolation, Launch, Pipes, shell_quote},
    process::ProcessTree,
};
use crate::{
    boundary::boundary,
    config::{Config, Limits},
    error::{CheckError, Result},
};

/// The user and group that commands run as when the runner is root.
const NOBODY: u32 = 65_534;

const SELF_TEST_TIMEOUT: Duration = Duration::from_secs(30);

/// `ulimit -f` counts in blocks of 512 bytes.
const BLOCKS_PER_MB: u64 = 2048;

/// The variables that point tools at their directories in the download cache, for every command.
const CACHE_ENV: &[(&str, &str)] = &[
    ("CARGO_HOME", "cargo"), // Rust builds straight from its downloads
    ("GOMODCACHE", "go"),    // and so does Go
];

/// More such variables, which only a command that can write the cache is given.
const WRITABLE_CACHE_ENV: &[(&str, &str)] = &[
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("npm_config_cache", "npm"),
];

pub struct LocalSandbox {
    /// With `None`, commands are plain processes.
    bubblewrap: Option<Bubblewrap>,
    env: BTreeMap<String, String>,
    limits: Limits,
    /// Where each command's temporary directory is made.
    scratch: PathBuf,
}

impl LocalSandbox {
    /// Tests bubblewrap, and falls back on plain processes if the configuration allows that.
    pub async fn start(config: &Config, state_dir: &Path, scratch: &Path) -> anyhow::Result<Self> {
        let mut sandbox = LocalSandbox::with_bubblewrap(config, state_dir, scratch);

        let checkout = tempfile::tempdir_in(scratch)?;
        let why = match sandbox.self_test(checkout.path()).await {
            Ok(Finished { exit: Ok(0), .. }) => return Ok(sandbox),
            Ok(failed) => format!("{}: {}", failed.describe_exit(), failed.output.trim()),
            Err(error) => error.message,
        };

        if !config.allow_unsandboxed {
            bail!(
                "bubblewrap does not work here ({why}). \
                 Install it, or set allow_unsandboxed in the runner's configuration"
            );
        }
        tracing::warn!(
            why,
            "bubblewrap does not work here, \
             so checks run WITHOUT A SANDBOX and can do all that this user can"
        );

        // Plain processes can see every directory on the runner's `PATH`.
        sandbox.bubblewrap = None;
        if !config.env.contains_key("PATH")
            && let Ok(path) = env::var("PATH")
        {
            sandbox.env.insert("PATH".into(), path);
        }
        Ok(sandbox)
    }

    /// Runs plain processes. This is for an executor, whose container is the sandbox.
    pub fn plain(env: BTreeMap<String, String>, limits: Limits, scratch: &Path) -> Self {
        LocalSandbox {
            bubblewrap: None,
            env,
            limits,
            scratch: scratch.into(),
        }
    }

    fn with_bubblewrap(config: &Config, state_dir: &Path, scratch: &Path) -> Self {
        let host = Host::from_env();
        let mounts = host.mounts(config);
        let env = host.env(config, &mounts);

        let mut hidden = config.hidden_paths();
        hidden.push(state_dir.into());

        LocalSandbox {
            bubblewrap: Some(Bubblewrap::new(mounts, hidden)),
            env,
            limits: config.limits,
            scratch: scratch.into(),
        }
    }

    /// Runs a command that succeeds only if it can write its checkout, cannot write the system, and
    /// cannot see the runner's files.
    async fn self_test(&self, checkout: &Path) -> Result<Finished> {
        self.grant_access(&[checkout]).await?;

        let scratch = shell_quote(&self.scratch);
        let launch = Launch {
            script: &format!("touch written && ! test -w /usr && ! test -e {scratch}"),
            checkout: Some(checkout),
            timeout: SELF_TEST_TIMEOUT,
            ..Launch::default()
        };
        self.run(launch).await
    }

    pub fn isolation(&self) -> Isolation {
        match self.bubblewrap {
            Some(_) => Isolation::Bubblewrap,
            None => Isolation::Process,
        }
    }

    /// Each bubblewrap sandbox has namespaces that nothing else shares. A plain process has the
    /// runner's own.
    pub fn boundary(&self) -> String {
        match self.bubblewrap {
            Some(_) => format!("bubblewrap:{:016x}", rand::random::<u64>()),
            None => boundary(),
        }
    }

    /// Gives directories to the user that commands run as.
    pub async fn grant_access(&self, dirs: &[&Path]) -> Result<()> {
        if let Some(user) = self.unprivileged_user() {
            Command::new("chown")
                .arg("-hR")
                .arg(format!("{user}:{user}"))
                .args(dirs)
                .output()
                .await?;
        }
        Ok(())
    }

    pub async fn run(&self, launch: Launch<'_>) -> Result<Finished> {
        self.spawn(launch)?.wait(launch.timeout).await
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
        self.spawn(launch)?.with_pipes(interact).await
    }

    /// The user that commands run as, if it is not the runner's own.
    fn unprivileged_user(&self) -> Option<u32> {
        if self.bubblewrap.is_some() && Uid::effective().is_root() {
            Some(NOBODY)
        } else {
            None
        }
    }

    fn spawn(&self, launch: Launch<'_>) -> Result<ProcessTree> {
        let tmp = tempfile::tempdir_in(&self.scratch)?;
        if let Some(user) = self.unprivileged_user() {
            chown(tmp.path(), Some(user), Some(user))?;
        }

        let command = self.command(&launch, tmp.path());
        ProcessTree::spawn(command, tmp, self.limits).map_err(|cause| {
            let isolation = self.isolation().as_str();
            CheckError::transient(format!("cannot start {isolation}: {cause}"))
        })
    }

    fn command(&self, launch: &Launch<'_>, tmp: &Path) -> Command {
        let mut command = match &self.bubblewrap {
            Some(bubblewrap) => bubblewrap.command(launch, tmp, self.unprivileged_user()),
            None => Command::new("/usr/bin/env"),
        };

        // The outer shell sets the limits, and sends the script's standard error to its output.
        let max_file_blocks = self.limits.file_mb.saturating_mul(BLOCKS_PER_MB);
        let wrapper =
            format!("ulimit -c 0; ulimit -f {max_file_blocks}; exec /bin/sh -c \"$1\" 2>&1");
        command.args(["/bin/sh", "-c", &wrapper, "sh", launch.script]);
        command.current_dir(launch.checkout.unwrap_or(tmp));

        self.set_env(&mut command, launch, tmp);
        command
    }

    fn set_env(&self, command: &mut Command, launch: &Launch<'_>, tmp: &Path) {
        let seen_tmp = match self.bubblewrap {
            Some(_) => Path::new(bubblewrap::TMP),
            None => tmp,
        };
        let seen_cache = match self.bubblewrap {
            Some(_) => Path::new(bubblewrap::CACHE),
            None => launch.cache.unwrap_or(tmp),
        };

        command.env_clear();
        command.env("HOME", seen_tmp);
        command.env("TMPDIR", seen_tmp);
        command.env("MUSTER_CACHE", seen_cache);
        for (name, dir) in CACHE_ENV {
            command.env(name, seen_cache.join(dir));
        }
        if launch.writable_cache {
            for (name, dir) in WRITABLE_CACHE_ENV {
                command.env(name, seen_cache.join(dir));
            }
        }
        command.envs(&self.env);

        // A setup can install programs for its checks there, outside the checkout.
        if let Some(path) = self.env.get("PATH") {
            let programs = seen_cache.join("bin");
            command.env("PATH", format!("{}:{path}", programs.display()));
        }
    }
}
