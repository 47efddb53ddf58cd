//! Codex CLI.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    CodingClient, McpServers, SettingsFile, Telemetry, dir_in, home,
    wiring::{Hook, Wiring, prompt_and_stop_hooks},
};
use crate::user_files::{Format, edit::Setting};

const HOW_TO_TRUST: &str = "Codex skips a hook that you have not trusted, without a word. Start \
                            Codex here, trust the folder, type /hooks, and trust Muster's two.";

pub struct Codex;

impl Codex {
    fn config(&self) -> SettingsFile {
        SettingsFile {
            path: self.user_dir().join("config.toml"),
            format: Format::Toml,
        }
    }
}

impl CodingClient for Codex {
    fn label(&self) -> &'static str {
        "Codex"
    }

    fn user_dir(&self) -> PathBuf {
        dir_in("CODEX_HOME").unwrap_or_else(|| home().join(".codex"))
    }

    fn telemetry(&self, wiring: &Wiring) -> Telemetry {
        let exporter = json!({
            "otlp-http": {
                "endpoint": format!("{}/v1/logs", wiring.url),
                "protocol": "binary",
                "headers": wiring.headers(),
            },
        });

        Telemetry::Settings {
            file: self.config(),
            settings: vec![
                Setting::set("otel.exporter", exporter),
                Setting::set("otel.log_user_prompt", false),
                Setting::set("otel.tool_result", json!({"max_bytes": 0})),
            ],
            has_collector: |config| {
                let exporter = &config["otel"]["exporter"];
                !exporter.is_null() && exporter != "none"
            },
        }
    }

    fn mcp_servers(&self) -> McpServers {
        McpServers {
            file: self.config(),
            key: "mcp_servers",
        }
    }

    fn mcp_entry(&self, wiring: &Wiring) -> Value {
        json!({"url": wiring.mcp_url(), "http_headers": wiring.headers()})
    }

    fn project_hooks(&self) -> &'static Path {
        Path::new(".codex/hooks.json")
    }

    fn user_hooks(&self) -> PathBuf {
        self.user_dir().join("hooks.json")
    }

    fn hook_settings(&self, hook: &Hook) -> Vec<Setting> {
        prompt_and_stop_hooks(hook)
    }

    /// Codex keeps its user's trust under keys such as `<file>:stop:0:0`.
    fn missing_trust(&self, hooks_file: &Path) -> Option<&'static str> {
        let text = fs::read_to_string(self.config().path).unwrap_or_default();
        let config = Format::Toml.read(&text).unwrap_or_default();
        let prefix = format!("{}:stop:", hooks_file.display());

        let trusted = config["hooks"]["state"].as_object();
        let is_trusted =
            trusted.is_some_and(|hooks| hooks.keys().any(|key| key.starts_with(&prefix)));
        (!is_trusted).then_some(HOW_TO_TRUST)
    }
}
