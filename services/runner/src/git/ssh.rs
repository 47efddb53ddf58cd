//! Sets `ssh` up to reach one server, at the address that the guard permitted, and no other.

use std::{
    fs::{self, File},
    io::Write,
    net::IpAddr,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use muster_suites::text::shell_word;
use tokio::time;

use super::location::SshLocation;
use crate::{
    error::{CheckError, Result},
    files,
};

const FIXED_OPTIONS: &str = "\
BatchMode yes
CheckHostIP no
ConnectTimeout 30
GlobalKnownHostsFile /dev/null
IdentitiesOnly yes
IdentityAgent none
StrictHostKeyChecking yes
UpdateHostKeys no
";

pub struct Ssh {
    configuration: PathBuf,
    destination: String,
}

impl Ssh {
    /// Writes the configuration in `dir`.
    pub fn set_up(
        dir: &Path,
        location: &SshLocation,
        address: IpAddr,
        key: &Path,
        known_hosts: &Path,
    ) -> Result<Self> {
        let key_copy = dir.join("ssh-key");
        let known_hosts_copy = dir.join("ssh-known-hosts");
        copy_privately(key, &key_copy)?;
        copy_privately(known_hosts, &known_hosts_copy)?;

        let options = [
            format!("HostName {address}"),
            format!("HostKeyAlias {}", location.known_hosts_name()),
            format!("Port {}", location.port),
            format!("IdentityFile {}", option_path(&key_copy)),
            format!("UserKnownHostsFile {}", option_path(&known_hosts_copy)),
        ];
        let configuration = dir.join("ssh-config");
        fs::write(
            &configuration,
            FIXED_OPTIONS.to_owned() + &options.join("\n"),
        )?;

        Ok(Ssh {
            configuration,
            destination: location.destination(),
        })
    }

    /// The lines that make git use it.
    pub fn git_configuration(&self) -> String {
        let path = shell_word(&self.configuration.display().to_string());
        let command = format!("ssh -F {path}");
        format!("[core]\nsshCommand = {command:?}\n[ssh]\nvariant = ssh\n")
    }

    /// Runs a command on the server, and returns its output.
    pub async fn run(&self, command: &str, timeout: Duration) -> Result<Vec<u8>> {
        let running = files::command_without_secrets("ssh")
            .arg("-F")
            .arg(&self.configuration)
            .args(["--", &self.destination, command])
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output();

        let finished = time::timeout(timeout, running)
            .await
            .map_err(|_| CheckError::transient("ssh took too long"))??;
        if !finished.status.success() {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            return Err(CheckError::transient(stderr.trim()));
        }
        Ok(finished.stdout)
    }
}

/// `ssh` refuses a key that others can read, as a mounted secret often is. It also refuses one with
/// Windows's line ends, or with none at its end.
fn copy_privately(from: &Path, to: &Path) -> Result<()> {
    let text = fs::read_to_string(from).map_err(|error| {
        CheckError::permanent(format!("cannot read {}: {error}", from.display()))
    })?;

    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(0o600);
    let mut copy = options.open(to)?;
    for line in text.lines() {
        writeln!(copy, "{line}")?;
    }
    Ok(())
}

fn option_path(path: &Path) -> String {
    format!("\"{}\"", path.display().to_string().replace('%', "%%"))
}
