//! What a client's settings must say to reach Muster.

use std::{env, path::Path};

use anyhow::Result;
use muster_suites::text::shell_word;
use serde_json::{Value, json};

use super::ClientName;
use crate::user_files::edit::Setting;

/// How long a client lets each hook run. The stop hook gives up a minute earlier.
pub const START_TIMEOUT_SECONDS: u32 = 30;
pub const STOP_TIMEOUT_SECONDS: u32 = 600;

pub struct Wiring {
    pub client: ClientName,
    pub url: String,
    pub key: String,
    /// The start of a shell command that runs this program, with this user's profiles.
    program: String,
}

/// The two commands that a client runs around each turn.
pub struct Hook {
    pub start: String,
    pub stop: String,
}

impl Wiring {
    pub fn new(client: ClientName, url: &str, key: &str) -> Result<Self> {
        let mut program = quote_path(&env::current_exe()?);
        if let Some(dir) = env::var_os("XDG_CONFIG_HOME") {
            let dir = quote_path(&std::path::absolute(dir)?);
            program = format!("XDG_CONFIG_HOME={dir} {program}");
        }

        Ok(Wiring {
            client,
            url: url.into(),
            key: key.into(),
            program,
        })
    }

    /// A shell command that runs `muster` with these arguments.
    pub fn command(&self, arguments: &str) -> String {
        format!("{} {arguments}", self.program)
    }

    pub fn headers(&self) -> Value {
        json!({"Authorization": format!("Bearer {}", self.key)})
    }

    /// A command that prints the headers, so that no file need hold the key.
    pub fn headers_command(&self) -> String {
        self.command(&format!("profile headers {}", self.client.as_str()))
    }

    pub fn mcp_url(&self) -> String {
        format!("{}/mcp", self.url)
    }

    /// `only_in` confines a hook that is among the user's own settings to one repository.
    pub fn hook(&self, enforce: bool, only_in: Option<&Path>) -> Hook {
        let name = self.client.as_str();
        let url = shell_word(&self.url);

        let mut options = format!("--client {name} --profile {name} --url {url}");
        if let Some(root) = only_in {
            options += &format!(" --only-in {}", quote_path(root));
        }
        let enforcing = if enforce { " --enforce" } else { "" };

        Hook {
            start: self.command(&format!("hook start {options}")),
            stop: self.command(&format!("hook stop {options}{enforcing}")),
        }
    }
}

/// The hooks, under the names that Claude Code and Codex share.
pub fn prompt_and_stop_hooks(hook: &Hook) -> Vec<Setting> {
    let start = hook_entry(&hook.start, START_TIMEOUT_SECONDS);
    let stop = hook_entry(&hook.stop, STOP_TIMEOUT_SECONDS);
    vec![
        Setting::push("hooks.UserPromptSubmit", start),
        Setting::push("hooks.Stop", stop),
    ]
}

/// An entry of a list of hooks, in the shape that Claude Code, Codex and Gemini CLI share.
pub fn hook_entry(command: &str, timeout: u32) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
}

fn quote_path(path: &Path) -> String {
    shell_word(&path.display().to_string())
}
