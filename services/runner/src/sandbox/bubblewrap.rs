//! Writes bubblewrap's command line. A command can read the mounts, write its own directories, and
//! see nothing else of this machine.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{
    host::{is_within_any, outermost},
    launch::Launch,
};

// Where a command sees its own directories.
pub const TMP: &str = "/tmp";
pub const CACHE: &str = "/cache";
const CHECKOUT: &str = "/checkout";

const ISOLATION_FLAGS: &[&str] = &[
    "--die-with-parent",
    "--new-session",
    "--unshare-pid",
    "--unshare-ipc",
    "--unshare-uts",
];

/// Stands in for a bubblewrap that is not installed, so that the first command fails to start.
const MISSING_PROGRAM: &str = "/nonexistent/bwrap";

pub struct Bubblewrap {
    program: PathBuf,
    /// The paths that commands can read.
    mounts: Vec<PathBuf>,
    /// The paths that commands cannot see, even within a mount.
    hidden: Vec<PathBuf>,
}

impl Bubblewrap {
    pub fn new(mounts: Vec<PathBuf>, hidden: Vec<PathBuf>) -> Self {
        Bubblewrap {
            program: find_program().unwrap_or_else(|| MISSING_PROGRAM.into()),
            mounts,
            hidden,
        }
    }

    /// A command line to which the program to run must be appended.
    ///
    /// A runner that is root passes a `user`. The sandbox is then set up as root, which can reach
    /// every mount, and the program is run as that user.
    pub fn command(&self, launch: &Launch<'_>, tmp: &Path, user: Option<u32>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(ISOLATION_FLAGS);
        command.args(["--cap-drop", "ALL"]);
        if !launch.network {
            command.arg("--unshare-net");
        }

        command.args(["--proc", "/proc"]);
        command.args(["--dev", "/dev"]);
        bind_own_dirs(&mut command, launch, tmp);
        for mount in &self.mounts {
            bind_read_only(&mut command, mount);
        }
        for path in self.paths_to_cover(launch) {
            cover(&mut command, &path);
        }
        command.args(["--remount-ro", "/dev"]);
        command.args(["--remount-ro", "/"]);

        let start_dir = match launch.checkout {
            Some(_) => CHECKOUT,
            None => TMP,
        };
        if let Some(user) = user {
            start_as_user(&mut command, user, start_dir);
        } else {
            command.args(["--chdir", start_dir, "--"]);
        }
        command
    }

    /// The hidden paths that a mount would otherwise show.
    fn paths_to_cover(&self, launch: &Launch<'_>) -> Vec<PathBuf> {
        let mut hidden: Vec<_> = self.hidden.iter().map(PathBuf::as_path).collect();
        hidden.extend(launch.hide);

        let shown = hidden
            .into_iter()
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| is_within_any(path, &self.mounts))
            .collect();
        outermost(shown)
    }
}

/// Looks in the absolute directories on `PATH`. A relative one would lead into the checkout.
pub fn find_program() -> Option<PathBuf> {
    let mut found = which::which_all_global("bwrap").ok()?;
    found.find(|program| program.is_absolute())
}

/// Binds the directories that belong to this one command.
fn bind_own_dirs(command: &mut Command, launch: &Launch<'_>, tmp: &Path) {
    command.arg("--bind").arg(tmp).arg(TMP);
    command.arg("--bind").arg(tmp).arg("/dev/shm");

    if let Some(checkout) = launch.checkout {
        command.arg("--bind").arg(checkout).arg(CHECKOUT);
    }
    if let Some(cache) = launch.cache {
        let bind = if launch.writable_cache {
            "--bind"
        } else {
            "--ro-bind"
        };
        command.arg(bind).arg(cache).arg(CACHE);
    }
}

/// Shows `mount` at its own path.
fn bind_read_only(command: &mut Command, mount: &Path) {
    // A parent that bubblewrap made by itself would be as closed to other users as the real one.
    let parents: Vec<_> = mount.ancestors().skip(1).collect();
    for parent in parents.into_iter().rev() {
        if parent != Path::new("/") {
            command.arg("--dir").arg(parent);
        }
    }
    command.arg("--ro-bind").arg(mount).arg(mount);
}

/// Puts something empty over `path`.
fn cover(command: &mut Command, path: &Path) {
    if path.is_dir() {
        command.arg("--tmpfs").arg(path);
        command.arg("--remount-ro").arg(path);
    } else {
        command.arg("--ro-bind").arg("/dev/null").arg(path);
    }
}

/// Ends bubblewrap's arguments, gives up root for good, and only then enters `start_dir`.
fn start_as_user(command: &mut Command, user: u32, start_dir: &str) {
    command
        .args(["--chdir", "/"])
        .args(["--cap-add", "CAP_SETUID"])
        .args(["--cap-add", "CAP_SETGID"])
        .arg("--");
    command
        .arg("setpriv")
        .arg("--clear-groups")
        .arg("--no-new-privs")
        .arg(format!("--reuid={user}"))
        .arg(format!("--regid={user}"))
        .arg("--inh-caps=-all")
        .arg("--");
    command.args(["env", "-C", start_dir]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command_line(bubblewrap: &Bubblewrap, launch: Launch<'_>) -> String {
        let command = bubblewrap.command(&launch, Path::new("/scratch"), None);
        let args = command.as_std().get_args();
        let args: Vec<_> = args.map(|arg| arg.to_str().unwrap()).collect();
        args.join(" ")
    }

    #[test]
    fn a_check_has_no_network_and_cannot_write_the_cache() {
        let bubblewrap = Bubblewrap::new(vec!["/opt/tools/jdk".into()], Vec::new());
        let launch = Launch {
            checkout: Some(Path::new("/job/work")),
            cache: Some(Path::new("/job/cache")),
            ..Launch::default()
        };

        let expected = [
            "--die-with-parent --new-session --unshare-pid --unshare-ipc --unshare-uts",
            "--cap-drop ALL",
            "--unshare-net",
            "--proc /proc",
            "--dev /dev",
            "--bind /scratch /tmp",
            "--bind /scratch /dev/shm",
            "--bind /job/work /checkout",
            "--ro-bind /job/cache /cache",
            "--dir /opt --dir /opt/tools --ro-bind /opt/tools/jdk /opt/tools/jdk",
            "--remount-ro /dev",
            "--remount-ro /",
            "--chdir /checkout --",
        ];
        assert_eq!(command_line(&bubblewrap, launch), expected.join(" "));
    }

    #[test]
    fn a_setup_has_the_network_and_can_write_the_cache() {
        let launch = Launch {
            cache: Some(Path::new("/job/cache")),
            writable_cache: true,
            network: true,
            ..Launch::default()
        };

        let line = command_line(&Bubblewrap::new(Vec::new(), Vec::new()), launch);

        assert!(line.contains(" --bind /job/cache /cache "), "{line}");
        assert!(!line.contains("--unshare-net"), "{line}");
    }

    #[test]
    fn only_hidden_paths_within_a_mount_are_covered() {
        let mounted = tempfile::tempdir().unwrap();
        let elsewhere = tempfile::tempdir().unwrap();
        let secrets = tempfile::tempdir_in(&mounted).unwrap();
        let bubblewrap = Bubblewrap::new(
            vec![mounted.path().canonicalize().unwrap()],
            vec![elsewhere.path().into(), secrets.path().into()],
        );

        let covered = bubblewrap.paths_to_cover(&Launch::default());

        assert_eq!(covered, [secrets.path().canonicalize().unwrap()]);
    }
}
