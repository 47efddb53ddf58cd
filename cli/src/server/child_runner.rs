//! The runner that `muster up` starts as a child process.

use std::{
    convert::Infallible,
    env,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use muster_common::auth::Role;
use secrecy::{ExposeSecret, SecretString};

use super::saved_keys::SavedKeys;
use crate::{
    local::{self, Child, Supervisor},
    settings,
};

/// The runner inherits the settings whose names hold one of these. The rest are the server's.
const INHERITED_SETTINGS: &[&str] = &[
    "_LOG",
    "_OUTBOUND_ALLOW",
    "_OUTBOUND_PROXY",
    "_RUNNER_CONFIG",
];

/// A running runner, which stops when this is dropped.
pub struct ChildRunner<'a> {
    launch: Launch<'a>,
    child: Child,
    first_key: SecretString,
}

impl<'a> ChildRunner<'a> {
    /// Starts a runner that works for the server at `grpc`.
    pub async fn start(keys: SavedKeys<'a>, grpc: SocketAddr, niceness: u32) -> Result<Self> {
        let first_key = keys.key_for(Role::Runner).await?;
        let launch = Launch {
            program: env::current_exe()?,
            keys,
            grpc,
            niceness,
        };

        Ok(ChildRunner {
            child: launch.spawn(&first_key)?,
            launch,
            first_key,
        })
    }

    /// Restarts the runner whenever it ends. It returns only with the reason for giving up.
    pub async fn keep_running(mut self, supervisor: &Supervisor<'_>) -> Result<Infallible> {
        let launch = async || {
            // A runner ends when its key is revoked, and then needs a new one. While the database
            // is away no key can be checked, which is no reason not to start.
            let key = self.launch.keys.key_for(Role::Runner).await;
            self.launch.spawn(key.as_ref().unwrap_or(&self.first_key))
        };
        supervisor
            .keep_running("the runner", &mut self.child, launch)
            .await
    }
}

/// What it takes to start the runner.
struct Launch<'a> {
    /// Found once, because Linux no longer knows this path after an upgrade has replaced the file.
    program: PathBuf,
    keys: SavedKeys<'a>,
    grpc: SocketAddr,
    niceness: u32,
}

impl Launch<'_> {
    /// The runner and its checks share the cores with the server, which goes first.
    fn command(&self) -> Command {
        let nice = Path::new("/usr/bin/nice");
        if !nice.exists() {
            return local::watched(&self.program);
        }

        let mut command = local::watched(nice);
        command.arg("-n").arg(self.niceness.to_string());
        command.arg(&self.program);
        command
    }

    fn spawn(&self, key: &SecretString) -> Result<Child> {
        let data_dir = self.keys.data.path();
        let mut command = self.command();

        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(is_for_the_server_only) {
                command.env_remove(name);
            }
        }
        command.env(settings::RUNNER_KEY, key.expose_secret());
        command.env(settings::VERIFICATION_URL, format!("http://{}", self.grpc));

        command.arg("runner");
        command.arg("--of-up").arg(data_dir);
        command.arg("--dir").arg(data_dir.join("runner"));

        let config = data_dir.join("runner.toml");
        if env::var_os(settings::RUNNER_CONFIG).is_none() && config.exists() {
            command.arg("--config").arg(config);
        }

        Child::spawn_with_our_output(&mut command)
    }
}

fn is_for_the_server_only(variable: &str) -> bool {
    let is_inherited = INHERITED_SETTINGS
        .iter()
        .any(|part| variable.contains(part));
    variable.starts_with("MUSTER_") && !is_inherited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runner_inherits_none_of_the_servers_secrets() {
        assert!(is_for_the_server_only(settings::ADMIN_KEY));
        assert!(is_for_the_server_only(settings::DATABASE_URL));
        assert!(is_for_the_server_only(settings::SIGNING_SECRET));
    }

    #[test]
    fn the_runner_inherits_its_own_settings_and_other_variables() {
        assert!(!is_for_the_server_only(settings::RUNNER_CONFIG));
        assert!(!is_for_the_server_only("MUSTER_LOG_FORMAT"));
        assert!(!is_for_the_server_only("MUSTER_OUTBOUND_PROXY"));
        assert!(!is_for_the_server_only("PATH"));
    }
}
