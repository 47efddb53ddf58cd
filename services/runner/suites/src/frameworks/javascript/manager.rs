//! Finds a project's package manager, and writes the commands that install with it.

use serde::Deserialize;

use super::scripts::Scripts;
use crate::{project::Project, text::shell_word};

/// Installs a program into the runner's cache, whose `bin` is on the `PATH` of every command.
const INSTALL_PROGRAM: &str = r#"npm install --global --force --prefix "$MUSTER_CACHE""#;

/// A check cannot see the home in which a modern Yarn would otherwise keep the packages.
const YARN_SETTINGS: &str = "YARN_ENABLE_GLOBAL_CACHE=false";

/// What is read of `package.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub scripts: Scripts,
    pub dependencies: serde_json::Map<String, serde_json::Value>,
    pub dev_dependencies: serde_json::Map<String, serde_json::Value>,
    package_manager: String,
    workspaces: Option<serde_json::Value>,
}

impl Manifest {
    /// Reads the one in the folder that `up` leads to.
    pub fn read(project: &Project, up: &str) -> serde_json::Result<Self> {
        serde_json::from_str(&project.read(&format!("{up}package.json")))
    }

    pub fn depends_on(&self, package: &str) -> bool {
        self.dependencies.contains_key(package) || self.dev_dependencies.contains_key(package)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Npm,
    Pnpm,
    YarnClassic,
    Yarn,
    Bun,
}

const LOCK_FILES: &[(&str, Kind)] = &[
    ("pnpm-lock.yaml", Kind::Pnpm),
    ("yarn.lock", Kind::YarnClassic),
    ("bun.lock", Kind::Bun),
    ("bun.lockb", Kind::Bun),
    ("package-lock.json", Kind::Npm),
    ("npm-shrinkwrap.json", Kind::Npm),
];

pub struct Manager {
    kind: Kind,
    version: String,
    is_locked: bool,
    /// The way up to the root of the workspace, where packages are installed.
    up: String,
}

impl Manager {
    pub fn detect(project: &Project) -> Self {
        let lock_in = |up: &str| {
            let mut locks = LOCK_FILES.iter();
            locks.find(|(name, _)| project.has(&format!("{up}{name}")))
        };
        let is_workspace = |up: &str| {
            project.has(&format!("{up}pnpm-workspace.yaml"))
                || Manifest::read(project, up).is_ok_and(|manifest| manifest.workspaces.is_some())
        };
        let up = match lock_in("") {
            Some(_) => String::new(),
            None => project
                .ways_up()
                .find(|up| is_workspace(up))
                .unwrap_or_default(),
        };

        let declared = Manifest::read(project, &up)
            .unwrap_or_default()
            .package_manager;
        let (kind, version) = match (from_declaration(&declared), lock_in(&up)) {
            (Some(declared), _) => declared,
            (None, Some((name, kind))) => from_lock(*kind, &project.read(&format!("{up}{name}"))),
            (None, None) if project.has(&format!("{up}pnpm-workspace.yaml")) => {
                from_lock(Kind::Pnpm, "")
            }
            (None, None) => from_lock(Kind::Npm, ""),
        };

        let is_own_lock =
            |locker: Kind| locker == kind || (locker, kind) == (Kind::YarnClassic, Kind::Yarn);
        let mut own_locks = LOCK_FILES.iter().filter(|(_, locker)| is_own_lock(*locker));
        Manager {
            is_locked: own_locks.any(|(name, _)| project.has(&format!("{up}{name}"))),
            kind,
            version,
            up,
        }
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Npm => "npm",
            Kind::Pnpm => "pnpm",
            Kind::YarnClassic | Kind::Yarn => "Yarn",
            Kind::Bun => "Bun",
        }
    }

    /// `needs_bun` installs Bun even if it is not the package manager.
    pub fn setup(&self, needs_bun: bool) -> Vec<String> {
        let package = match self.kind {
            Kind::Npm => None,
            Kind::Pnpm => Some("pnpm"),
            Kind::YarnClassic => Some("yarn"),
            Kind::Yarn => Some("@yarnpkg/cli-dist"),
            Kind::Bun => Some("bun"),
        };

        let mut setup = Vec::new();
        if let Some(package) = package {
            let package = shell_word(&format!("{package}@{}", self.version));
            setup.push(format!("{INSTALL_PROGRAM} {package}"));
        }
        if needs_bun && self.kind != Kind::Bun {
            setup.push(format!("{INSTALL_PROGRAM} bun"));
        }

        if self.up.is_empty() {
            setup.push(self.install());
        } else {
            setup.push(format!("(cd {} && {})", self.up, self.install()));
        }
        setup
    }

    fn install(&self) -> String {
        let frozen = if self.is_locked {
            "--frozen-lockfile"
        } else {
            "--no-frozen-lockfile"
        };
        match (self.kind, self.is_locked) {
            (Kind::Npm, true) => "npm ci --no-audit".into(),
            (Kind::Npm, false) => "npm install --no-audit".into(),
            (Kind::Pnpm, _) => format!(r#"pnpm install {frozen} --store-dir "$MUSTER_CACHE/pnpm""#),
            (Kind::YarnClassic, true) => format!("yarn install {frozen}"),
            (Kind::YarnClassic, false) => "yarn install".into(),
            (Kind::Yarn, true) => format!("{YARN_SETTINGS} yarn install --immutable"),
            (Kind::Yarn, false) => format!("{YARN_SETTINGS} yarn install --no-immutable"),
            (Kind::Bun, true) => format!("bun install {frozen}"),
            (Kind::Bun, false) => "bun install".into(),
        }
    }

    /// Runs commands, one after the other, as a script of `package.json` would be run.
    pub fn run(&self, commands: &[String]) -> String {
        let script = commands.join(" && ");
        if self.kind == Kind::Yarn {
            return format!("{YARN_SETTINGS} yarn exec {}", shell_word(&script));
        }

        let mut folders = vec!["$PWD/node_modules/.bin".to_owned()];
        if !self.up.is_empty() {
            folders.push(format!("$PWD/{}node_modules/.bin", self.up));
        }
        format!(r#"export PATH="{}:$PATH" && {script}"#, folders.join(":"))
    }
}

/// Reads `packageManager`, such as `pnpm@9.1.0+sha512.abc`.
fn from_declaration(declared: &str) -> Option<(Kind, String)> {
    let (name, rest) = declared.split_once('@')?;
    let version = rest.split('+').next()?;
    let kind = match name {
        "npm" => Kind::Npm,
        "pnpm" => Kind::Pnpm,
        "yarn" if version.starts_with("1.") => Kind::YarnClassic,
        "yarn" => Kind::Yarn,
        "bun" => Kind::Bun,
        _ => return None,
    };
    Some((kind, version.into()))
}

/// The manager and the major version that can read a lock file.
fn from_lock(kind: Kind, lock: &str) -> (Kind, String) {
    let format = lock.strip_prefix("lockfileVersion: ").unwrap_or_default();
    let format = format.trim_start_matches('\'');

    let (kind, version) = match kind {
        Kind::Pnpm if format.starts_with('5') => (kind, "7"),
        Kind::Pnpm if format.starts_with('6') => (kind, "8"),
        Kind::Pnpm => (kind, "10"),
        Kind::YarnClassic | Kind::Yarn if lock.contains("\n__metadata:") => (Kind::Yarn, "4"),
        Kind::Npm | Kind::YarnClassic | Kind::Yarn | Kind::Bun => (kind, "1"),
    };
    (kind, version.into())
}
