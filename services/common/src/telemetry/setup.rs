//! Decides what is logged and traced, and where it goes.

use std::{io::IsTerminal, str::FromStr};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::{
    Layer,
    filter::{FilterExt, Targets, filter_fn},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::export::{self, Statements};
use crate::BoxError;

#[derive(Clone, Copy, Debug)]
pub enum LogFormat {
    Text,
    Json,
}

impl FromStr for LogFormat {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "text" => Ok(LogFormat::Text),
            "json" => Ok(LogFormat::Json),
            _ => Err("use text or json"),
        }
    }
}

/// Dropping it sends the last spans.
pub struct Telemetry(SdkTracerProvider);

impl Drop for Telemetry {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(std::time::Duration::from_secs(3));
    }
}

/// Sends logs to standard error, and traces to where the `OTEL_*` variables say. Call it once.
pub fn init(service: &str, format: LogFormat, levels: Targets) -> Result<Telemetry, BoxError> {
    let provider = export::provider(service)?;
    let tracer = provider.tracer("muster");
    // Our spans exist at every log level: they carry the trace, and give a warning its trace id.
    let our_spans =
        || filter_fn(|meta| meta.is_span() && meta.target().starts_with("muster")).with_max_level_hint(Level::INFO);
    let statements = export::is_exporting()
        .then(|| Statements(tracer.clone()).with_filter(Targets::new().with_target("sqlx::query", Level::DEBUG)));
    let traces = tracing_opentelemetry::layer().with_tracer(tracer).with_location(false).with_threads(false);

    // Libraries' debugging lines hold paths, headers and statements, which would give keys and private calls away.
    let discreet = filter_fn(|meta| meta.target().starts_with("muster") || *meta.level() <= Level::INFO);
    // The MCP library logs requests and refusals at every level.
    let discreet = discreet.and(filter_fn(|meta| !meta.target().starts_with("rmcp")));
    let logs = fmt::layer().with_writer(std::io::stderr);
    let logs = match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry()
        .with(logs.with_filter(levels.and(discreet).or(our_spans())))
        .with(traces.with_tracked_inactivity(false).with_filter(our_spans()))
        .with(statements)
        .init();
    Ok(Telemetry(provider))
}
