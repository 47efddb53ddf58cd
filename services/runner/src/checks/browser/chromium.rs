//! Finds Chromium, and writes the script that starts it in the sandbox.

use std::time::Duration;

use nix::unistd::Uid;

use crate::{
    config::Config,
    error::{CheckError, Result},
    sandbox::{Isolation, Launch, Sandbox, shell_quote},
};

/// The names that Chromium is looked for under, in this order.
const PROGRAM_NAMES: &[&str] = &[
    "chromium",         // Debian
    "chromium-browser", // Ubuntu and Fedora
    "google-chrome",    // Google's own packages
];

const SEARCH_TIMEOUT: Duration = Duration::from_secs(30);

/// Each is one word of a shell script, and so is quoted where it must be.
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-crash-reporter",
    "--window-size=1280,900",
    // Where the runner has no sandbox, this proxy that does not exist is what keeps the page's
    // workers and sockets off the network.
    "--proxy-server=http://proxy.invalid:9",
    "'--proxy-bypass-list=<-loopback>'",
    "'--host-resolver-rules=MAP * ~NOTFOUND'",
];

/// Chromium reads commands from descriptor 3 and answers on 4, so those become the script's input
/// and output. All else that it prints is dropped.
const REDIRECTIONS: &str = "3<&0 4>&1 >/dev/null 2>&1";

/// A script whose input and output are Chromium's debugging pipe.
pub async fn launch_script(config: &Config, sandbox: &Sandbox) -> Result<String> {
    let search = search_script(config);
    let launch = Launch {
        script: &search,
        timeout: SEARCH_TIMEOUT,
        ..Launch::default()
    };
    if sandbox.run(launch).await?.exit != Ok(0) {
        return Err(CheckError::permanent(
            "this runner has no Chromium that checks can see",
        ));
    }

    // Chromium's own sandbox cannot start inside the runner's, or as root.
    let mut flags = FLAGS.to_vec();
    if sandbox.isolation() != Isolation::Process || Uid::effective().is_root() {
        flags.push("--no-sandbox");
    }
    flags.push(r#"--user-data-dir="$HOME/profile""#);

    let flags = flags.join(" ");
    Ok(format!(r#"exec "$({search})" {flags} {REDIRECTIONS}"#))
}

/// A script that prints Chromium's path. The shell does the search, and not the `which` crate,
/// because it must be done where Chromium will run, which may be another container.
fn search_script(config: &Config) -> String {
    if let Some(program) = &config.chromium {
        return format!("command -v {}", shell_quote(program));
    }

    let searches: Vec<_> = PROGRAM_NAMES
        .iter()
        .map(|name| format!("command -v {name}"))
        .collect();
    searches.join(" || ")
}
