//! Decides what is logged and traced, and where it goes.

use std::{
    io::{self, IsTerminal},
    str::FromStr,
    time::Duration,
};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Metadata};
use tracing_subscriber::{
    Layer, Registry,
    filter::{Targets, filter_fn},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::{
    export,
    log_writer::{self, LogWriter},
    statements::StatementSpans,
};
use crate::box_error::BoxError;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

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

/// A guard that sends the last lines and spans when it is dropped.
pub struct Telemetry(SdkTracerProvider);

impl Drop for Telemetry {
    fn drop(&mut self) {
        log_writer::flush();
        let _ = self.0.shutdown_with_timeout(SHUTDOWN_TIMEOUT);
    }
}

/// Sends logs to standard error, and traces to where the `OTEL_*` variables say. Call it once.
pub fn init(service: &str, format: LogFormat, levels: Targets) -> Result<Telemetry, BoxError> {
    let writer = LogWriter::start()?;
    let is_logged = move |meta: &Metadata<'_>| {
        meta.is_event() && is_safe_to_log(meta) && levels.would_enable(meta.target(), meta.level())
    };
    let logs = || log_layer(format, writer).with_filter(filter_fn(is_logged.clone()));

    // The real subscriber needs the provider, so another logs the warnings about its settings.
    let only_logs = tracing_subscriber::registry().with(logs());
    let provider = tracing::subscriber::with_default(only_logs, || export::provider(service));
    let tracer = provider.tracer("muster");

    let logs = logs();
    let spans = tracing_opentelemetry::layer()
        .with_tracer(tracer.clone())
        .with_location(false)
        .with_threads(false)
        .with_tracked_inactivity(false)
        .with_filter(filter_fn(is_our_span));
    let statements = StatementSpans(tracer).with_filter(filter_fn(is_exported_statement));

    // Without a filter over all layers, what each of them refuses would still be built first, such
    // as a span for every HTTP/2 frame.
    let is_wanted =
        filter_fn(move |meta| is_logged(meta) || is_our_span(meta) || is_exported_statement(meta));

    tracing_subscriber::registry()
        .with(logs)
        .with(spans)
        .with(statements)
        .with(is_wanted)
        .init();
    Ok(Telemetry(provider))
}

fn log_layer(format: LogFormat, writer: LogWriter) -> Box<dyn Layer<Registry> + Send + Sync> {
    let layer = fmt::layer().with_writer(writer);
    match format {
        LogFormat::Text => layer
            .with_ansi(io::stderr().is_terminal())
            .with_target(false)
            .boxed(),
        LogFormat::Json => layer
            .json()
            .flatten_event(true)
            .with_current_span(false)
            .with_span_list(false)
            .boxed(),
    }
}

/// Libraries' debugging lines hold paths, headers and statements, which would give keys and private
/// calls away. The MCP library logs requests and refusals at every level.
fn is_safe_to_log(meta: &Metadata<'_>) -> bool {
    if meta.target().starts_with("muster") {
        return true;
    }
    *meta.level() <= Level::INFO && !meta.target().starts_with("rmcp")
}

/// Our spans exist at every log level.
fn is_our_span(meta: &Metadata<'_>) -> bool {
    meta.is_span() && meta.target().starts_with("muster")
}

fn is_exported_statement(meta: &Metadata<'_>) -> bool {
    export::is_exporting() && meta.target() == "sqlx::query"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_spans_are_built_at_every_log_level_and_a_librarys_never() {
        let levels = "error,h2=trace".parse().unwrap();
        let _telemetry = init("test", LogFormat::Json, levels).unwrap();

        assert!(!tracing::info_span!("request").is_disabled());
        assert!(tracing::debug_span!(target: "h2", "frame").is_disabled());
    }
}
