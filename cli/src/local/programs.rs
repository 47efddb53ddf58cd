//! Finds Postgres and Redis, or installs them from conda-forge.

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

pub struct Program {
    /// The executable's possible names, best first.
    pub names: &'static [&'static str],
    /// What is wanted, for people.
    pub description: String,
    pub conda: String,
    pub apt: &'static str,
    pub brew: &'static str,
}

impl Program {
    /// The first executable that `suits`.
    pub fn find_or_install(&self, suits: impl Fn(&Path) -> bool) -> Result<PathBuf> {
        let programs = super::home()?.with_file_name("muster-programs");
        let find = || {
            let candidates = places(&programs)
                .into_iter()
                .flat_map(|dir| self.names.iter().map(move |name| dir.join(name)));
            candidates
                .filter(|path| is_executable(path))
                .find(|path| suits(path))
        };
        if let Some(found) = find() {
            return Ok(found);
        }
        let Some(installer) = ["micromamba", "pixi"]
            .into_iter()
            .find(|name| on_path(name))
        else {
            let line = if cfg!(target_os = "macos") {
                format!("brew install {}", self.brew)
            } else {
                format!("sudo apt-get install -y {}", self.apt)
            };
            bail!(
                "{} was not found. Install it with:\n\n  {line}",
                self.description
            );
        };
        fs::create_dir_all(&programs)
            .with_context(|| format!("cannot create {}", programs.display()))?;
        // Two launchers may find it missing at once.
        let lock = File::create(programs.join("lock"))?;
        lock.lock()?;
        if find().is_none() {
            self.install(installer, &programs)?;
        }
        find().with_context(|| {
            format!(
                "{} is installed in {}, but does not run",
                self.description,
                programs.display()
            )
        })
    }

    fn install(&self, installer: &str, programs: &Path) -> Result<()> {
        let prefix = programs.join(self.conda.replace('=', "-"));
        eprintln!(
            "{} was not found. Installing it with {installer} in {}",
            self.description,
            prefix.display()
        );
        // What an interrupted attempt left behind would be refused as a target.
        let _ = fs::remove_dir_all(&prefix);
        let mut command = Command::new(installer);
        if installer == "pixi" {
            command
                .args(["global", "install", "--channel", "conda-forge", &self.conda])
                .env("PIXI_HOME", &prefix);
        } else {
            command.args([
                "create",
                "--quiet",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ]);
            command.arg(&prefix).arg(&self.conda);
        }
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status()?;
        ensure!(
            status.success(),
            "{installer} could not install {}",
            self.conda
        );
        Ok(())
    }
}

fn places(programs: &Path) -> Vec<PathBuf> {
    let children = |parent: &Path| {
        let mut children: Vec<_> = fs::read_dir(parent)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        children.sort_by(|a, b| b.cmp(a));
        children
    };
    let installed = children(programs);
    let by_pixi: Vec<_> = installed
        .iter()
        .flat_map(|prefix| children(&prefix.join("envs")))
        .collect();
    let by_system = [
        "/usr/lib/postgresql",
        "/opt/homebrew/opt",
        "/usr/local/opt",
        "/Applications/Postgres.app/Contents/Versions",
        "/usr",
    ];
    let prefixes = by_system
        .into_iter()
        .flat_map(|parent| children(Path::new(parent)))
        .chain(by_pixi)
        .chain(installed);
    search_path()
        .into_iter()
        .chain(prefixes.map(|prefix| prefix.join("bin")))
        .collect()
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|dir| dir.is_absolute())
        .collect()
}

fn on_path(name: &str) -> bool {
    search_path()
        .iter()
        .any(|dir| is_executable(&dir.join(name)))
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
