//! Gemini CLI.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    CodingClient, McpServers, SettingsFile, Telemetry, dir_in, home,
    wiring::{Hook, START_TIMEOUT_SECONDS, STOP_TIMEOUT_SECONDS, Wiring, hook_entry},
};
use crate::user_files::edit::Setting;

/// Gemini CLI counts its timeouts in milliseconds.
const MILLISECONDS: u32 = 1000;

pub struct Gemini;

impl Gemini {
    fn settings(&self) -> SettingsFile {
        SettingsFile::json(self.user_dir().join("settings.json"))
    }
}

impl CodingClient for Gemini {
    fn label(&self) -> &'static str {
        "Gemini CLI"
    }

    fn user_dir(&self) -> PathBuf {
        dir_in("GEMINI_CLI_HOME")
            .unwrap_or_else(home)
            .join(".gemini")
    }

    fn telemetry(&self, wiring: &Wiring) -> Telemetry {
        Telemetry::Settings {
            file: self.settings(),
            settings: vec![
                Setting::set("telemetry.enabled", true),
                Setting::set("telemetry.target", "local"),
                Setting::set("telemetry.otlpEndpoint", wiring.url.as_str()),
                Setting::set("telemetry.otlpProtocol", "http"),
                Setting::set("telemetry.otlpHeaders", wiring.headers()),
                Setting::set("telemetry.logPrompts", false),
                Setting::remove("telemetry.outfile"),
            ],
            has_collector: |settings| {
                settings["telemetry"]["enabled"] == true
                    || !settings["telemetry"]["otlpEndpoint"].is_null()
                    || env::var_os("GEMINI_TELEMETRY_OTLP_ENDPOINT").is_some()
                    || env::var_os("OTEL_EXPORTER_OTLP_ENDPOINT").is_some()
            },
        }
    }

    fn mcp_servers(&self) -> McpServers {
        McpServers {
            file: self.settings(),
            key: "mcpServers",
        }
    }

    fn mcp_entry(&self, wiring: &Wiring) -> Value {
        json!({"httpUrl": wiring.mcp_url(), "headers": wiring.headers()})
    }

    fn project_hooks(&self) -> &'static Path {
        Path::new(".gemini/settings.json")
    }

    fn user_hooks(&self) -> PathBuf {
        self.settings().path
    }

    fn hook_settings(&self, hook: &Hook) -> Vec<Setting> {
        let start = hook_entry(&hook.start, START_TIMEOUT_SECONDS * MILLISECONDS);
        let stop = hook_entry(&hook.stop, STOP_TIMEOUT_SECONDS * MILLISECONDS);
        vec![
            Setting::push("hooks.BeforeAgent", start),
            Setting::push("hooks.AfterAgent", stop),
        ]
    }
}
