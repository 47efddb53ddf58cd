//! What a sandboxed command can see: the system and the toolchains read-only, and nothing else of this machine.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use tokio::process::Command;

use super::Launch;
use crate::config::Config;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store";
/// Not all of `/etc`, which is where secrets are often kept.
const ETC: &str = "alternatives ca-certificates chromium chromium.d fonts group hosts java ld.so localtime mime.types nsswitch.conf \
                   os-release passwd pki/ca-trust pki/tls/certs protocols python resolv.conf services ssl/certs ssl/openssl.cnf";
/// Under the home directory. Not `.cargo` whole, which holds credentials.
const TOOLCHAINS: &str =
    ".asdf .bun/bin .cargo/bin .local/share/mise .local/share/uv/python .nvm .pyenv .rustup .volta";
const INHERITED: &str = "CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE RUSTUP_TOOLCHAIN SSL_CERT_DIR SSL_CERT_FILE";

pub struct View {
    bwrap: PathBuf,
    mounts: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

impl View {
    /// Also returns the environment in which those toolchains work.
    pub fn of_this_machine(config: &Config, own_dir: &Path) -> (Self, BTreeMap<String, String>) {
        let home = env::home_dir().unwrap_or_default();
        let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|dir| dir.is_absolute())
            .collect();
        let rustup = env::var_os("RUSTUP_HOME").map_or(home.join(".rustup"), PathBuf::from);

        let mut mounts: Vec<_> = SYSTEM.split(' ').map(PathBuf::from).collect();
        mounts.extend(
            ETC.split_whitespace()
                .map(|name| Path::new("/etc").join(name)),
        );
        let is_versioned = |name: &str| {
            ["java-", "ld.so.", "python3"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let in_etc = fs::read_dir("/etc").into_iter().flatten().flatten();
        mounts.extend(
            in_etc
                .filter(|entry| entry.file_name().to_str().is_some_and(is_versioned))
                .map(|entry| entry.path()),
        );
        mounts.extend(
            TOOLCHAINS
                .split(' ')
                .map(|name| home.join(name))
                .chain([rustup.clone()]),
        );
        // A virtual environment, a conda environment or a Rust toolchain on PATH.
        let is_prefix = |dir: &&Path| {
            ["pyvenv.cfg", "conda-meta", "lib/rustlib"]
                .iter()
                .any(|mark| dir.join(mark).exists())
        };
        mounts.extend(
            path.iter()
                .filter_map(|bin| bin.parent())
                .filter(is_prefix)
                .map(PathBuf::from),
        );
        mounts.extend(config.mounts.iter().cloned());
        mounts.retain(|mount| mount.is_absolute() && mount.exists());
        mounts.sort();
        mounts.dedup_by(|inner, outer| inner.starts_with(outer));

        let visible = path
            .iter()
            .filter(|dir| mounts.iter().any(|mount| dir.starts_with(mount)))
            .map(|dir| dir.display().to_string());
        let visible = visible
            .chain(["/usr/local/bin:/usr/bin:/bin".into()])
            .collect::<Vec<_>>()
            .join(":");
        let roots = [("RUSTUP_HOME", rustup), ("PYENV_ROOT", home.join(".pyenv"))]
            .into_iter()
            .filter(|(_, dir)| dir.exists());
        let mut variables = BTreeMap::from([
            ("PATH".into(), visible),
            ("LANG".into(), "C.UTF-8".into()),
            ("CI".into(), "true".into()),
        ]);
        variables.extend(roots.map(|(name, dir)| (name.into(), dir.display().to_string())));
        variables.extend(
            INHERITED
                .split(' ')
                .filter_map(|name| Some((name.into(), env::var(name).ok()?))),
        );
        variables.extend(config.env.clone());

        let bwrap = path
            .iter()
            .map(|dir| dir.join("bwrap"))
            .find(|bwrap| bwrap.exists())
            .unwrap_or("/nonexistent/bwrap".into());
        (
            View {
                bwrap,
                mounts,
                hidden: config
                    .hide
                    .iter()
                    .cloned()
                    .chain([own_dir.into()])
                    .collect(),
            },
            variables,
        )
    }

    /// Append the program to run. Root's sandbox is set up as root, which can reach every mount, and then becomes `user`.
    pub fn command(&self, launch: &Launch<'_>, tmp: &Path, user: Option<u32>) -> Command {
        let mut command = Command::new(&self.bwrap);
        command.args([
            "--die-with-parent",
            "--new-session",
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-uts",
            "--cap-drop",
            "ALL",
        ]);
        command
            .args((!launch.network).then_some("--unshare-net"))
            .args(["--proc", "/proc", "--dev", "/dev"]);
        command
            .arg("--bind")
            .arg(tmp)
            .arg("/tmp")
            .arg("--bind")
            .arg(tmp)
            .arg("/dev/shm");
        command.args(
            launch
                .work
                .iter()
                .flat_map(|work| [Path::new("--bind"), work, Path::new("/checkout")]),
        );
        let cache_mode = Path::new(if launch.fills_cache {
            "--bind"
        } else {
            "--ro-bind"
        });
        command.args(
            launch
                .cache
                .iter()
                .flat_map(|cache| [cache_mode, cache, Path::new("/cache")]),
        );
        for mount in &self.mounts {
            // Made for us, a parent would be as closed as the real one.
            let parents: Vec<_> = mount
                .ancestors()
                .skip(1)
                .filter(|parent| parent.parent().is_some())
                .collect();
            command.args(
                parents
                    .into_iter()
                    .rev()
                    .flat_map(|parent| [Path::new("--dir"), parent]),
            );
            command.arg("--ro-bind").args([mount, mount]);
        }
        let hidden = self
            .hidden
            .iter()
            .map(PathBuf::as_path)
            .chain(launch.hide)
            .filter_map(|path| path.canonicalize().ok());
        let mut hidden: Vec<_> = hidden
            .filter(|path| self.mounts.iter().any(|mount| path.starts_with(mount)))
            .collect();
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        for path in &hidden {
            match path.is_dir() {
                true => command
                    .arg("--tmpfs")
                    .arg(path)
                    .arg("--remount-ro")
                    .arg(path),
                false => command.args(["--ro-bind", "/dev/null"]).arg(path),
            };
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/"]);
        let start = if launch.work.is_some() {
            "/checkout"
        } else {
            "/tmp"
        };
        if let Some(user) = user {
            command.args([
                "--chdir",
                "/",
                "--cap-add",
                "CAP_SETUID",
                "--cap-add",
                "CAP_SETGID",
                "--",
                "setpriv",
                "--clear-groups",
                "--no-new-privs",
            ]);
            command
                .args([format!("--reuid={user}"), format!("--regid={user}")])
                .args(["--inh-caps=-all", "--", "env", "-C", start]);
        } else {
            command.args(["--chdir", start, "--"]);
        }
        command
    }
}
