//! GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use muster_suites::text::shell_word;
use serde_json::{Value, json};

use super::{
    CodingClient, McpServers, SettingsFile, Telemetry, dir_in, home,
    wiring::{Hook, START_TIMEOUT_SECONDS, STOP_TIMEOUT_SECONDS, Wiring},
};
use crate::user_files::edit::Setting;

pub struct Copilot;

impl CodingClient for Copilot {
    fn label(&self) -> &'static str {
        "Copilot CLI"
    }

    fn user_dir(&self) -> PathBuf {
        dir_in("COPILOT_HOME").unwrap_or_else(|| home().join(".copilot"))
    }

    fn telemetry(&self, wiring: &Wiring) -> Telemetry {
        let endpoint = shell_word(&wiring.url);
        let print_key = format!("{} | cut -d'\"' -f4", wiring.headers_command());

        Telemetry::Command(format!(
            "OTEL_EXPORTER_OTLP_ENDPOINT={endpoint} \
             OTEL_EXPORTER_OTLP_HEADERS=\"Authorization=$({print_key})\" copilot"
        ))
    }

    fn mcp_servers(&self) -> McpServers {
        McpServers {
            file: SettingsFile::json(self.user_dir().join("mcp-config.json")),
            key: "mcpServers",
        }
    }

    fn mcp_entry(&self, wiring: &Wiring) -> Value {
        json!({
            "type": "http",
            "url": wiring.mcp_url(),
            "headers": wiring.headers(),
            "tools": ["*"],
        })
    }

    fn project_hooks(&self) -> &'static Path {
        Path::new(".github/hooks/muster.json")
    }

    fn user_hooks(&self) -> PathBuf {
        self.user_dir().join("hooks/muster.json")
    }

    fn hook_settings(&self, hook: &Hook) -> Vec<Setting> {
        vec![
            Setting::set("version", 1),
            Setting::push(
                "hooks.userPromptSubmitted",
                entry(&hook.start, START_TIMEOUT_SECONDS),
            ),
            Setting::push("hooks.agentStop", entry(&hook.stop, STOP_TIMEOUT_SECONDS)),
        ]
    }
}

fn entry(command: &str, timeout_seconds: u32) -> Value {
    json!({"type": "command", "bash": command, "timeoutSec": timeout_seconds})
}
