//! Claude Code.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    CodingClient, McpServers, SettingsFile, Telemetry, dir_in, home,
    wiring::{Hook, Wiring, prompt_and_stop_hooks},
};
use crate::user_files::edit::Setting;

const DIR_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const ENDPOINT_VARIABLES: &[&str] = &[
    ENDPOINT,
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
];

const SET_VARIABLES: &[(&str, &str)] = &[
    ("CLAUDE_CODE_ENABLE_TELEMETRY", "1"),
    ("CLAUDE_CODE_ENHANCED_TELEMETRY_BETA", "1"), // its traces name MCP servers
    ("OTEL_LOGS_EXPORTER", "otlp"),
    ("OTEL_TRACES_EXPORTER", "otlp"),
    ("OTEL_METRICS_EXPORTER", "none"),
    ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
];

/// These would send content, another collector's credentials, or a signal to that collector.
const REMOVED_VARIABLES: &[&str] = &[
    "OTEL_LOG_USER_PROMPTS",
    "OTEL_LOG_TOOL_DETAILS",
    "OTEL_LOG_TOOL_CONTENT",
    "OTEL_LOG_RAW_API_BODIES",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
    "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
    "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
];

pub struct Claude;

impl CodingClient for Claude {
    fn label(&self) -> &'static str {
        "Claude Code"
    }

    fn user_dir(&self) -> PathBuf {
        dir_in(DIR_VARIABLE).unwrap_or_else(|| home().join(".claude"))
    }

    fn skill_dirs(&self) -> Vec<PathBuf> {
        vec![self.user_dir().join("skills")]
    }

    fn telemetry(&self, wiring: &Wiring) -> Telemetry {
        let mut settings = vec![
            Setting::set("otelHeadersHelper", wiring.headers_command()),
            Setting::set(&format!("env.{ENDPOINT}"), wiring.url.as_str()),
        ];
        for (name, value) in SET_VARIABLES {
            settings.push(Setting::set(&format!("env.{name}"), *value));
        }
        for name in REMOVED_VARIABLES {
            settings.push(Setting::remove(&format!("env.{name}")));
        }

        Telemetry::Settings {
            file: SettingsFile::json(self.user_dir().join("settings.json")),
            settings,
            has_collector,
        }
    }

    fn mcp_servers(&self) -> McpServers {
        let dir = dir_in(DIR_VARIABLE).unwrap_or_else(home);
        McpServers {
            file: SettingsFile::json(dir.join(".claude.json")),
            key: "mcpServers",
        }
    }

    fn mcp_entry(&self, wiring: &Wiring) -> Value {
        json!({"type": "http", "url": wiring.mcp_url(), "headers": wiring.headers()})
    }

    fn project_hooks(&self) -> &'static Path {
        Path::new(".claude/settings.local.json")
    }

    fn user_hooks(&self) -> PathBuf {
        self.user_dir().join("settings.json")
    }

    fn hook_settings(&self, hook: &Hook) -> Vec<Setting> {
        prompt_and_stop_hooks(hook)
    }
}

/// The user's shell may name the collector, and a setting would override that.
fn has_collector(settings: &Value) -> bool {
    let is_set = |name: &str| !settings["env"][name].is_null() || env::var_os(name).is_some();

    // With no endpoint, an exporter sends to a collector on this machine.
    ENDPOINT_VARIABLES.iter().copied().any(is_set)
        || is_set("OTEL_LOGS_EXPORTER")
        || is_set("OTEL_METRICS_EXPORTER")
        || !settings["otelHeadersHelper"].is_null()
}
