//! TLS certificates for loopback, signed by an authority of their own.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::Command,
};

use muster_test_support::tools::{output_of, tool};
use nix::unistd::Uid;
use tempfile::TempDir;

const NOBODY: u32 = 65_534;

const ISSUE: &str = r#"
    new='req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    openssl $new -subj /CN=authority -keyout ca.key -out ca.crt
    openssl $new -subj /CN=muster -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1
"#;

/// A directory with `ca.crt`, `tls.crt` and `tls.key`, as cert-manager names them. An
/// [`unprivileged`] server can read them, and can keep its own files beside them.
pub struct Certificates {
    dir: TempDir,
}

impl Certificates {
    pub fn issue() -> Self {
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        fs::set_permissions(&dir, Permissions::from_mode(0o777)).unwrap();

        let mut shell = unprivileged(tool("sh"));
        output_of(shell.args(["-ec", ISSUE]).current_dir(&dir));

        Certificates { dir }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn ca_file(&self) -> String {
        self.file("ca.crt")
    }

    pub fn cert_file(&self) -> String {
        self.file("tls.crt")
    }

    pub fn key_file(&self) -> String {
        self.file("tls.key")
    }

    fn file(&self, name: &str) -> String {
        self.dir().join(name).display().to_string()
    }
}

/// Has the command run as `nobody` if this process is root, for a server that refuses root.
pub fn unprivileged(mut command: Command) -> Command {
    if Uid::effective().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }

    command.current_dir("/");
    command
}
