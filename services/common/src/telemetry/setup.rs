//! Decides what is logged and traced, and where it goes.

use std::{io::IsTerminal, str::FromStr};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Metadata};
use tracing_subscriber::{
    Layer,
    filter::{Targets, filter_fn},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use super::{
    export::{self, Statements},
    output::{self, Output},
};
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

/// Dropping it sends the last lines and spans.
pub struct Telemetry(SdkTracerProvider);

impl Drop for Telemetry {
    fn drop(&mut self) {
        output::flush();
        let _ = self
            .0
            .shutdown_with_timeout(std::time::Duration::from_secs(3));
    }
}

/// Sends logs to standard error, and traces to where the `OTEL_*` variables say. Call it once.
pub fn init(service: &str, format: LogFormat, levels: Targets) -> Result<Telemetry, BoxError> {
    let provider = export::provider(service)?;
    let tracer = provider.tracer("muster");
    // Our spans exist at every log level.
    let is_our_span = |meta: &Metadata<'_>| meta.is_span() && meta.target().starts_with("muster");
    let exporting = export::is_exporting();
    let is_statement = move |meta: &Metadata<'_>| exporting && meta.target() == "sqlx::query";
    let statements = Statements(tracer.clone()).with_filter(filter_fn(is_statement));
    let traces = tracing_opentelemetry::layer()
        .with_tracer(tracer)
        .with_location(false)
        .with_threads(false);

    let is_line = move |meta: &Metadata<'_>| {
        let (target, level) = (meta.target(), meta.level());
        // Libraries' debugging lines hold paths, headers and statements, which would give keys and private calls away.
        // The MCP library logs requests and refusals at every level.
        let discreet =
            target.starts_with("muster") || (*level <= Level::INFO && !target.starts_with("rmcp"));
        meta.is_event() && discreet && levels.would_enable(target, level)
    };
    let logs = fmt::layer().with_writer(Output::start()?);
    let logs = match format {
        LogFormat::Text => logs
            .with_ansi(std::io::stderr().is_terminal())
            .with_target(false)
            .boxed(),
        LogFormat::Json => logs
            .json()
            .flatten_event(true)
            .with_current_span(false)
            .with_span_list(false)
            .boxed(),
    };
    tracing_subscriber::registry()
        .with(logs.with_filter(filter_fn(is_line.clone())))
        .with(
            traces
                .with_tracked_inactivity(false)
                .with_filter(filter_fn(is_our_span)),
        )
        .with(statements)
        // What the layers' own filters refuse would still be built first, such as a span for each HTTP/2 frame.
        .with(filter_fn(move |meta| {
            is_line(meta) || is_our_span(meta) || is_statement(meta)
        }))
        .init();
    Ok(Telemetry(provider))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_spans_are_built_at_every_log_level_and_a_librarys_never() {
        let _telemetry = init("test", LogFormat::Json, "error,h2=trace".parse().unwrap()).unwrap();
        assert!(!tracing::info_span!("request").is_disabled());
        assert!(tracing::debug_span!(target: "h2", "frame").is_disabled());
    }
}
