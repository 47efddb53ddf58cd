//! The operator's configuration of a runner. Its secrets are named by tasks, and never shown to checks.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Run commands as plain processes when bubblewrap does not work.
    pub allow_unsandboxed: bool,
    /// Fetch repositories from this machine's disk.
    pub local_repos: bool,
    /// Paths that checks can read, beside the system's and the usual toolchains.
    pub mounts: Vec<PathBuf>,
    /// Paths that checks cannot see, even within a mount.
    pub hide: Vec<PathBuf>,
    /// Variables for every command.
    pub env: BTreeMap<String, String>,
    pub chromium: Option<PathBuf>,
    pub limits: Limits,
    /// An `Authorization` header for repositories, by URL prefix.
    pub git: BTreeMap<String, String>,
    /// A Postgres URL, by the name that checks use.
    pub sql: BTreeMap<String, String>,
    /// By the name that checks use.
    pub http: BTreeMap<String, HttpCredential>,
    pub judge: Option<Model>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// For a command whose obligation sets no timeout, and for setup and git.
    pub seconds: u64,
    pub memory_mb: u64,
    pub output_mb: u64,
    pub file_mb: u64,
    pub processes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            seconds: 900,
            memory_mb: 4096,
            output_mb: 64,
            file_mb: 4096,
            processes: 512,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpCredential {
    /// The only scheme, host and port that it is sent to.
    pub origin: String,
    /// Default: `authorization`.
    pub header: Option<String>,
    pub value: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// What comes before `/chat/completions`.
    pub url: String,
    pub model: String,
    pub api_key: Option<String>,
}

impl Config {
    /// An error gives the line and never quotes it, because it can hold a secret.
    pub fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(1, |before| before.split('\n').count());
            format!(
                "line {line}: {}",
                error.message().split('"').next().unwrap_or_default()
            )
        })
    }
}
