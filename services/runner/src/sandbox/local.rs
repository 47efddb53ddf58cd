//! Runs commands as children of this process, under bubblewrap where it works.

use std::{
    collections::BTreeMap,
    env, fs, io,
    os::unix::fs::chown,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::bail;
use nix::unistd::Uid;
use tokio::process::Command;

use super::{
    apparmor,
    bubblewrap::{self, Bubblewrap},
    host::Host,
    launch::{Finished, Isolation, Launch, Pipes, shell_quote},
    process::ProcessTree,
};
use crate::{
    boundary::boundary,
    config::{Config, Limits},
    error::{CheckError, Result},
    files::{self, ScratchDir},
};

/// The user and group that commands run as when the runner is root.
const NOBODY: u32 = 65_534;

const SELF_TEST_TIMEOUT: Duration = Duration::from_secs(30);

/// `ulimit -f` counts in blocks of 512 bytes.
const BLOCKS_PER_MB: u64 = 2048;

/// Linux shares the cores between sessions before it looks at a process's priority, and bubblewrap
/// starts a session. This gives that session the runner's own priority, where the kernel allows it.
const KEEP_PRIORITY: &str = "{ nice >/proc/self/autogroup; } 2>/dev/null;";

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
    /// More variables, for the commands that have a network.
    pub network_env: BTreeMap<String, String>,
    /// The files with which each command's home starts, by their paths in it.
    home_files: BTreeMap<&'static str, String>,
    /// The directories that every command can write, beside its own.
    common_dirs: Vec<PathBuf>,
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

        let advice =
            bubblewrap::find_program().and_then(|program| apparmor::advice(&program, &why));
        if config.allow_unsandboxed != Some(true) {
            let advice = advice.as_deref().unwrap_or("Install it.");
            bail!(
                "bubblewrap does not work here ({why}). {advice}\n\
                 Or set allow_unsandboxed in the runner's configuration"
            );
        }
        tracing::warn!(
            why,
            "bubblewrap does not work here, \
             so checks run WITHOUT A SANDBOX and can do all that this user can. {}",
            advice.unwrap_or_default()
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
    pub fn plain(
        env: BTreeMap<String, String>,
        limits: Limits,
        scratch: &Path,
        common_dirs: &[PathBuf],
    ) -> Self {
        LocalSandbox {
            bubblewrap: None,
            env,
            network_env: BTreeMap::new(),
            home_files: BTreeMap::new(),
            common_dirs: common_dirs.into(),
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
            network_env: BTreeMap::new(),
            home_files: host.home_files(),
            common_dirs: Vec::new(),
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
        let tmp = self.create_home()?;
        let finished = self.spawn(launch, tmp.path())?.wait(launch.timeout).await;

        let _ = files::remove(tmp.path()).await;
        finished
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
        let tmp = self.create_home()?;
        self.spawn(launch, tmp.path())?.with_pipes(interact).await
    }

    /// The user that commands run as, if it is not the runner's own.
    fn unprivileged_user(&self) -> Option<u32> {
        if self.bubblewrap.is_some() && Uid::effective().is_root() {
            Some(NOBODY)
        } else {
            None
        }
    }

    /// Makes a command's temporary directory, which is also its home.
    fn create_home(&self) -> io::Result<ScratchDir> {
        let home = ScratchDir::new_in(&self.scratch)?;
        let mut created = vec![home.path().to_owned()];

        for (name, text) in &self.home_files {
            let file = home.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(home.path()))?;
            fs::write(file, text)?;
            created.extend(
                Path::new(name)
                    .ancestors()
                    .map(|part| home.path().join(part)),
            );
        }

        if let Some(user) = self.unprivileged_user() {
            for path in created {
                chown(path, Some(user), Some(user))?;
            }
        }
        Ok(home)
    }

    fn spawn(&self, launch: Launch<'_>, tmp: &Path) -> Result<ProcessTree> {
        let mut writable = self.common_dirs.clone();
        writable.push(tmp.into());
        writable.extend(launch.checkout.map(PathBuf::from));
        if launch.writable_cache {
            writable.extend(launch.cache.map(PathBuf::from));
        }

        let command = self.command(&launch, tmp);
        ProcessTree::spawn(command, writable, self.limits).map_err(|cause| {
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
        let priority = match self.bubblewrap {
            Some(_) => KEEP_PRIORITY,
            None => "",
        };
        let wrapper = format!(
            "ulimit -c 0; ulimit -f {max_file_blocks}; {priority} exec /bin/sh -c \"$1\" 2>&1"
        );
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
        if launch.network {
            command.envs(&self.network_env);
        }
        command.envs(&self.env);

        // A setup can install programs for its checks there, outside the checkout.
        if let Some(path) = self.env.get("PATH") {
            let programs = seen_cache.join("bin");
            command.env("PATH", format!("{}:{path}", programs.display()));
        }
    }
}
