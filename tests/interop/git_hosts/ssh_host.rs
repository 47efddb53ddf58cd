//! OpenSSH's server on loopback, in front of the repositories of an [`HttpHost`].

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use muster_test_support::{
    files::temp_dir,
    http::{port_of, spare_address, wait_for_listener},
    process::Process,
    tools::{output_of, tool},
};
use serde_json::json;

use super::http_host::{HttpHost, authorization};

pub struct SshHost {
    /// As in `ssh://git@localhost:2222`.
    pub url: String,
    /// The private key that may sign in.
    pub key: PathBuf,
    pub known_hosts: PathBuf,
    /// Lists another key for the server.
    pub wrong_known_hosts: PathBuf,
    _server: Process,
}

impl SshHost {
    pub async fn start(http_host: &HttpHost) -> Self {
        let dir = temp_dir();
        let address = spare_address();
        let port = port_of(&address);

        let list_for_server = |key: &str| {
            let path = dir.join(format!("known-{key}"));
            fs::write(&path, format!("[localhost]:{port} {}", make_key(&dir, key))).unwrap();
            path
        };
        let known_hosts = list_for_server("host");
        let wrong_known_hosts = list_for_server("other");
        make_key(&dir, "client");
        write_lfs_command(&dir, http_host);

        let home = dir.display();
        let settings = [
            format!("ListenAddress {address}"),
            format!("HostKey {home}/host"),
            format!("AuthorizedKeysFile {home}/client.pub"),
            format!("SetEnv PATH={home}:/usr/local/bin:/usr/bin:/bin"),
            "PasswordAuthentication no".into(),
            "PidFile none".into(),
            "StrictModes no".into(),
        ];
        fs::write(dir.join("sshd_config"), settings.join("\n")).unwrap();
        fs::write(
            dir.join("passwd"),
            format!("git:x:1000:1000::{home}:/bin/sh\n"),
        )
        .unwrap();

        // In a namespace of its own, the server has an account that this machine does not.
        let server = Process::spawn(
            tool("bwrap")
                .args(["--die-with-parent", "--dev-bind", "/", "/"])
                .args(["--unshare-user", "--uid", "1000", "--gid", "1000"])
                .args(["--ro-bind", &format!("{home}/passwd"), "/etc/passwd"])
                .args(["sh", "-c", r#"exec "$(command -v sshd)" -D -e -f "$0""#])
                .arg(dir.join("sshd_config")),
        );
        wait_for_listener(&address).await;

        // A mounted secret is often readable by all, which `ssh` would refuse.
        let key = dir.join("client");
        fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
        SshHost {
            url: format!("ssh://git@localhost:{port}"),
            key,
            known_hosts,
            wrong_known_hosts,
            _server: server,
        }
    }
}

/// Returns the public key.
fn make_key(dir: &Path, name: &str) -> String {
    let options = ["-q", "-t", "ed25519", "-N", "", "-f"];
    output_of(tool("ssh-keygen").args(options).arg(dir.join(name)));
    fs::read_to_string(dir.join(format!("{name}.pub"))).unwrap()
}

/// The command with which a host sends an SSH client on to its LFS server.
fn write_lfs_command(dir: &Path, http_host: &HttpHost) {
    let reply = json!({
        "href": format!("{}/any.git/info/lfs", http_host.url),
        "header": {"Authorization": authorization()},
    });
    let command = dir.join("git-lfs-authenticate");
    fs::write(&command, format!("#!/bin/sh\necho '{reply}'\n")).unwrap();
    fs::set_permissions(&command, fs::Permissions::from_mode(0o755)).unwrap();
}
