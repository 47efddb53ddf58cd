//! The runner that `muster up` starts as a child process.

use std::{env, net::SocketAddr};

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;

use super::process::Process;
use crate::{
    local::{self, Child, DataDir},
    settings,
};

/// The runner inherits the settings whose names hold one of these. The rest are the server's.
const INHERITED_SETTINGS: &[&str] = &["_LOG", "_OUTBOUND_ALLOW", "_RUNNER_CONFIG"];

/// Starts a runner that works for the server at `grpc`, and ends with `process`.
pub fn start(
    process: &mut Process,
    data: &DataDir,
    grpc: SocketAddr,
    key: &SecretString,
) -> Result<()> {
    let mut command = local::watched(&env::current_exe()?);

    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(is_for_the_server_only) {
            command.env_remove(name);
        }
    }
    command.env(settings::RUNNER_KEY, key.expose_secret());
    command.env(settings::VERIFICATION_URL, format!("http://{grpc}"));

    command.arg("runner");
    command.arg("--of-up").arg(data.path());
    command.arg("--dir").arg(data.path().join("runner"));

    let config = data.path().join("runner.toml");
    if env::var_os(settings::RUNNER_CONFIG).is_none() && config.exists() {
        command.arg("--config").arg(config);
    }

    let runner = Child::spawn_with_our_output(&mut command)?;
    process.background(async |stop: CancellationToken| {
        stop.cancelled().await;
        // Dropping a child blocks until it has exited.
        let _ = tokio::task::spawn_blocking(|| drop(runner)).await;
    });
    Ok(())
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
        assert!(!is_for_the_server_only("PATH"));
    }
}
