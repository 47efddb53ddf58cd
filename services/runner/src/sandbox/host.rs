//! What of this machine a sandboxed command is given: the system and the toolchains to read, and
//! the variables with which they work.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use super::{certificates, version_managers};
use crate::config::Config;

const SYSTEM_MOUNTS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
];

/// Only these parts of `/etc` are mounted, because secrets are often kept in the rest.
const ETC_MOUNTS: &[&str] = &[
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/chromium",
    "/etc/chromium.d",
    "/etc/fonts",
    "/etc/gradle",
    "/etc/groovy",
    "/etc/group",
    "/etc/hosts",
    "/etc/java",
    "/etc/ld.so",
    "/etc/localtime",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/protocols",
    "/etc/python",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// Entries of `/etc` whose names start with one of these are mounted too.
const ETC_MOUNT_PREFIXES: &[&str] = &[
    "java-",   // java-17-openjdk
    "ld.so.",  // ld.so.cache
    "python3", // python3.13
];

/// The toolchains under the home directory. `.cargo` is not mounted whole: it holds credentials.
const HOME_MOUNTS: &[&str] = &[
    ".bun/bin",
    ".cargo/bin",
    ".local/share/uv/python",
    ".local/share/fnm",
    ".nvm",
    ".pyenv",
    ".rustup",
    ".sdkman/candidates",
    "go/bin",
];

/// The parent of a directory on `PATH` is mounted if it holds one of these.
const TOOLCHAIN_MARKERS: &[&str] = &[
    "pyvenv.cfg",     // a virtual environment
    "conda-meta",     // a conda environment
    "lib/rustlib",    // a Rust toolchain
    "pkg/tool",       // a Go toolchain
    "lib/jrt-fs.jar", // a JDK
    "bin/m2.conf",    // Maven
    "include/node",   // Node
];

/// The end of every command's `PATH`.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

const FIXED_ENV: &[(&str, &str)] = &[
    ("LANG", "C.UTF-8"), // tools read and write UTF-8
    ("CI", "true"),      // and do not wait for a person
];

/// The only variables that a command inherits from the runner, beside those for certificates.
const INHERITED_ENV: &[&str] = &["JAVA_HOME", "RUSTUP_TOOLCHAIN"];

/// Where the runner's own user keeps its tools.
pub struct Host {
    home: PathBuf,
    rustup_home: PathBuf,
    /// The absolute directories on the runner's `PATH`.
    path: Vec<PathBuf>,
}

impl Host {
    pub fn from_env() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let rustup_home = match env::var_os("RUSTUP_HOME") {
            Some(dir) => dir.into(),
            None => home.join(".rustup"),
        };
        let path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|dir| dir.is_absolute())
            .collect();

        Host {
            home,
            rustup_home,
            path,
        }
    }

    /// The paths that commands can read. Each exists, and none lies within another.
    pub fn mounts(&self, config: &Config) -> Vec<PathBuf> {
        let mut mounts = Vec::new();
        mounts.extend(SYSTEM_MOUNTS.iter().map(PathBuf::from));
        mounts.extend(ETC_MOUNTS.iter().map(PathBuf::from));
        mounts.extend(etc_mounts_by_prefix());
        mounts.extend(HOME_MOUNTS.iter().map(|name| self.home.join(name)));
        mounts.push(self.rustup_home.clone());
        mounts.extend(self.toolchains_on_path());
        mounts.extend(version_managers::mounts(&self.home, &self.path));
        mounts.extend(certificates::mounts(config));
        mounts.extend(config.mounts.iter().cloned());

        mounts.retain(|mount| mount.is_absolute() && mount.exists());
        outermost(mounts)
    }

    /// The variables with which the toolchains in `mounts` work. The operator's own come last, and
    /// so win.
    pub fn env(&self, config: &Config, mounts: &[PathBuf]) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        variables.insert("PATH".into(), self.visible_path(mounts));
        for &(name, value) in FIXED_ENV {
            variables.insert(name.into(), value.into());
        }

        // A command has a `HOME` of its own, so these tools must be told where they are installed.
        let toolchain_roots = [
            ("RUSTUP_HOME", &self.rustup_home),
            ("PYENV_ROOT", &self.home.join(".pyenv")),
        ];
        for (name, dir) in toolchain_roots {
            if dir.exists() {
                variables.insert(name.into(), dir.display().to_string());
            }
        }

        for &name in INHERITED_ENV {
            if let Ok(value) = env::var(name) {
                variables.insert(name.into(), value);
            }
        }

        variables.extend(version_managers::env(&self.home));
        variables.extend(certificates::inherited_env());
        variables.extend(config.env.clone());
        variables
    }

    /// The files with which each command's home starts, by their paths in it.
    pub fn home_files(&self) -> BTreeMap<&'static str, String> {
        version_managers::home_files(&self.home)
    }

    fn toolchains_on_path(&self) -> impl Iterator<Item = PathBuf> {
        self.path
            .iter()
            .filter_map(|bin| bin.parent())
            // Node can be installed in a home or in `~/.local`, where much else is private.
            .filter(|dir| !self.home.join(".local").starts_with(dir))
            .filter(|dir| is_toolchain(dir))
            .map(PathBuf::from)
    }

    /// The runner's `PATH`, without the directories in which commands can see no program.
    fn visible_path(&self, mounts: &[PathBuf]) -> String {
        let has_mounted_file = |dir: &Path| {
            let mut inside = mounts.iter().filter(|mount| mount.parent() == Some(dir));
            inside.any(|mount| mount.is_file())
        };
        let mut dirs: Vec<_> = self
            .path
            .iter()
            .filter(|dir| is_within_any(dir, mounts) || has_mounted_file(dir))
            .map(|dir| dir.display().to_string())
            .collect();
        dirs.push(SYSTEM_PATH.into());
        dirs.join(":")
    }
}

fn is_toolchain(dir: &Path) -> bool {
    TOOLCHAIN_MARKERS
        .iter()
        .any(|marker| dir.join(marker).exists())
}

fn etc_mounts_by_prefix() -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir("/etc") else {
        return Vec::new();
    };

    let has_prefix = |name: &str| {
        ETC_MOUNT_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    entries
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(has_prefix))
        .map(|entry| entry.path())
        .collect()
}

pub fn is_within_any(path: &Path, dirs: &[PathBuf]) -> bool {
    dirs.iter().any(|dir| path.starts_with(dir))
}

/// Sorts paths, and drops each that lies within another.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(PathBuf::from).collect()
    }

    fn host_with_path(path: &[&str]) -> Host {
        Host {
            home: "/nonexistent".into(),
            rustup_home: "/nonexistent/.rustup".into(),
            path: paths(path),
        }
    }

    #[test]
    fn a_path_within_another_is_dropped() {
        let all = paths(&["/usr/lib", "/lib64", "/usr", "/lib", "/usr"]);

        assert_eq!(outermost(all), paths(&["/lib", "/lib64", "/usr"]));
    }

    #[test]
    fn a_commands_path_has_only_the_directories_that_it_can_see() {
        let host = host_with_path(&["/home/jo/bin", "/opt/jdk/bin"]);

        let variables = host.env(&Config::default(), &paths(&["/opt/jdk"]));

        assert_eq!(variables["PATH"], format!("/opt/jdk/bin:{SYSTEM_PATH}"));
    }

    #[test]
    fn the_operators_variables_win() {
        let config = Config::parse("env = { CI = 'false' }").unwrap();

        let variables = host_with_path(&[]).env(&config, &[]);

        assert_eq!(variables["CI"], "false");
    }
}
