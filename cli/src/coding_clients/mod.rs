//! The programs in which coding agents run, and the settings that connect each to Muster.

mod claude;
mod codex;
mod copilot;
mod gemini;
pub mod items;
pub mod wiring;

use std::{
    env,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::wiring::{Hook, Wiring};
use crate::user_files::{Format, edit::Setting};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientName {
    Claude,
    Codex,
    Gemini,
    Copilot,
}

impl ClientName {
    pub const ALL: [ClientName; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot];

    pub fn client(self) -> &'static dyn CodingClient {
        match self {
            ClientName::Claude => &claude::Claude,
            ClientName::Codex => &codex::Codex,
            ClientName::Gemini => &gemini::Gemini,
            ClientName::Copilot => &copilot::Copilot,
        }
    }

    /// Its command, which also names its profile.
    pub fn as_str(self) -> &'static str {
        match self {
            ClientName::Claude => "claude",
            ClientName::Codex => "codex",
            ClientName::Gemini => "gemini",
            ClientName::Copilot => "copilot",
        }
    }

    pub fn is_installed(self) -> bool {
        which::which(self.as_str()).is_ok() || self.client().user_dir().is_dir()
    }

    /// Whether it shows its user the `systemMessage` of a hook's reply.
    pub fn shows_system_messages(self) -> bool {
        self != ClientName::Copilot
    }
}

pub struct SettingsFile {
    pub path: PathBuf,
    pub format: Format,
}

impl SettingsFile {
    fn json(path: PathBuf) -> Self {
        SettingsFile {
            path,
            format: Format::Json,
        }
    }
}

/// How a client's telemetry is switched on.
pub enum Telemetry {
    Settings {
        file: SettingsFile,
        settings: Vec<Setting>,
        /// Whether a file with these values sends it somewhere else already.
        has_collector: fn(&Value) -> bool,
    },
    /// The client reads only its environment, so its user must run this command instead.
    Command(String),
}

/// Where a client keeps its MCP servers.
pub struct McpServers {
    pub file: SettingsFile,
    /// The key of the object that holds them, by name.
    pub key: &'static str,
}

pub trait CodingClient {
    /// Its name, as its makers write it.
    fn label(&self) -> &'static str;

    /// The folder of its user-level settings.
    fn user_dir(&self) -> PathBuf;

    /// The folders of its user-level skills. Muster's goes in the first.
    fn skill_dirs(&self) -> Vec<PathBuf> {
        vec![
            self.user_dir().join("skills"),
            home().join(".agents/skills"),
        ]
    }

    fn telemetry(&self, wiring: &Wiring) -> Telemetry;

    fn mcp_servers(&self) -> McpServers;

    /// Muster's own entry among the MCP servers.
    fn mcp_entry(&self, wiring: &Wiring) -> Value;

    /// The file of a repository's hooks, from its root.
    fn project_hooks(&self) -> &'static Path;

    /// The file of the user's own hooks, for a repository whose file git tracks.
    fn user_hooks(&self) -> PathBuf;

    fn hook_settings(&self, hook: &Hook) -> Vec<Setting>;

    /// What the user must still do before the client runs the hooks in this file, if anything.
    fn missing_trust(&self, _hooks_file: &Path) -> Option<&'static str> {
        None
    }
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}

/// The folder that a variable names, if it is set.
fn dir_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|dir| !dir.is_empty())
        .map(PathBuf::from)
}
