//! Finds Postgres and Redis, or installs them from conda-forge.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use super::data_dir::home;

/// Where package managers put versions that are not on `PATH`, each as `<here>/<name>/bin`.
const SYSTEM_PREFIX_PARENTS: &[&str] = &[
    "/usr/lib/postgresql",
    "/opt/homebrew/opt",
    "/usr/local/opt",
    "/Applications/Postgres.app/Contents/Versions",
    "/usr",
];

pub struct Program {
    /// The executable's possible names, best first.
    pub names: &'static [&'static str],
    /// What messages call the program.
    pub description: String,
    pub conda_package: String,
    pub apt_package: &'static str,
    pub brew_formula: &'static str,
}

impl Program {
    /// The first suitable executable. If there is none, one is installed.
    pub fn find_or_install(&self, is_suitable: impl Fn(&Path) -> bool) -> Result<PathBuf> {
        let install_dir = home()?.with_file_name("muster-programs");
        let find = || {
            let dirs = search_dirs(&install_dir);
            executables(&dirs, self.names).find(|path| is_suitable(path))
        };
        if let Some(found) = find() {
            return Ok(found);
        }

        let Some(installer) = Installer::find() else {
            bail!(
                "{} was not found. Install it with:\n\n  {}",
                self.description,
                self.manual_install_command()
            );
        };

        fs::create_dir_all(&install_dir)
            .with_context(|| format!("cannot create {}", install_dir.display()))?;
        // Two processes may find the program missing at once, and only the first installs it.
        let lock = File::create(install_dir.join("lock"))?;
        lock.lock()?;
        if find().is_none() {
            self.install(installer, &install_dir)?;
        }

        find().with_context(|| {
            format!(
                "{} is installed in {}, but does not run",
                self.description,
                install_dir.display()
            )
        })
    }

    fn manual_install_command(&self) -> String {
        if cfg!(target_os = "macos") {
            format!("brew install {}", self.brew_formula)
        } else {
            format!("sudo apt-get install -y {}", self.apt_package)
        }
    }

    fn install(&self, installer: Installer, install_dir: &Path) -> Result<()> {
        let prefix = install_dir.join(self.conda_package.replace('=', "-"));
        eprintln!(
            "{} was not found. Installing it with {} in {}",
            self.description,
            installer.name(),
            prefix.display()
        );

        // The installer would refuse a prefix that an interrupted attempt left behind.
        let _ = fs::remove_dir_all(&prefix);

        let status = installer
            .command(&self.conda_package, &prefix)
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status()?;
        ensure!(
            status.success(),
            "{} could not install {}",
            installer.name(),
            self.conda_package
        );
        Ok(())
    }
}

/// A program that installs packages from conda-forge.
#[derive(Clone, Copy)]
enum Installer {
    Micromamba,
    Pixi,
}

impl Installer {
    fn find() -> Option<Self> {
        let dirs = path_dirs();
        [Installer::Micromamba, Installer::Pixi]
            .into_iter()
            .find(|installer| executables(&dirs, &[installer.name()]).next().is_some())
    }

    fn name(self) -> &'static str {
        match self {
            Installer::Micromamba => "micromamba",
            Installer::Pixi => "pixi",
        }
    }

    fn command(self, package: &str, prefix: &Path) -> Command {
        let mut command = Command::new(self.name());
        match self {
            Installer::Micromamba => command
                .args(["create", "--quiet", "--yes", "--override-channels"])
                .args(["--channel", "conda-forge"])
                .arg("--prefix")
                .arg(prefix),
            Installer::Pixi => command
                .args(["global", "install"])
                .args(["--channel", "conda-forge"])
                .env("PIXI_HOME", prefix),
        };
        command.arg(package);
        command
    }
}

/// The executables that have one of `names`, in the order of `dirs`.
///
/// `which` is asked about one path at a time. Its own search would take one name at a time, and so
/// prefer a better name to an earlier directory.
fn executables(dirs: &[PathBuf], names: &[&str]) -> impl Iterator<Item = PathBuf> + use<> {
    let mut candidates = Vec::new();
    for dir in dirs {
        candidates.extend(names.iter().map(|name| dir.join(name)));
    }

    candidates
        .into_iter()
        .filter_map(|candidate| which::which(candidate).ok())
}

/// The directories of `PATH`, then those of the system's packages, then those that Muster made.
fn search_dirs(install_dir: &Path) -> Vec<PathBuf> {
    let mut prefixes = Vec::new();
    for parent in SYSTEM_PREFIX_PARENTS {
        prefixes.extend(entries_newest_first(Path::new(parent)));
    }

    let installed = entries_newest_first(install_dir);
    for prefix in &installed {
        // Pixi puts each package in an environment of its own.
        prefixes.extend(entries_newest_first(&prefix.join("envs")));
    }
    prefixes.extend(installed);

    let mut dirs = path_dirs();
    dirs.extend(prefixes.iter().map(|prefix| prefix.join("bin")));
    dirs
}

/// A directory's entries in descending order of name, which puts higher versions first.
fn entries_newest_first(dir: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(dir) else {
        return Vec::new();
    };

    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.reverse();
    paths
}

/// The directories of `PATH`, without the relative ones, which depend on where Muster is started.
fn path_dirs() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|dir| dir.is_absolute())
        .collect()
}
