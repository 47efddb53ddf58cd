//! Logs, and the W3C trace context that ties one request's hops together.

use std::{io::IsTerminal, str::FromStr, time::Instant};

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::{
    propagation::{Extractor, Injector, TextMapPropagator},
    trace::{TraceContextExt, TracerProvider},
};
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Instrument, Level, Span, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{
    Layer,
    filter::{FilterExt, Targets, filter_fn},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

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

/// Sends logs to standard error. Call it once.
pub fn init(service: &str, format: LogFormat, levels: Targets) {
    let resource = Resource::builder().with_service_name(service.to_owned()).build();
    let tracer = SdkTracerProvider::builder().with_resource(resource).build().tracer("muster");
    // Our spans exist at every log level: they carry the trace, and give a warning its trace id.
    let our_spans =
        || filter_fn(|meta| meta.is_span() && meta.target().starts_with("muster")).with_max_level_hint(Level::INFO);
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
        .init();
}

/// A span for one incoming request, within the caller's trace if it sent one.
pub fn server_span(name: &str, headers: &HeaderMap) -> Span {
    let span =
        tracing::info_span!(parent: None, "request", otel.name = name, otel.kind = "server", trace_id = field::Empty);
    // It fails only where no tracer is installed, and there is then no trace to join.
    let _ = span.set_parent(TraceContextPropagator::new().extract_with_context(&Default::default(), &Headers(headers)));
    span.record("trace_id", field::display(span.context().span().span_context().trace_id()));
    span
}

/// Serves a request within its span, and has `log` write its line. With no span, the request leaves no record.
pub async fn observe<T>(span: Option<Span>, serve: impl Future<Output = T>, log: impl FnOnce(&T, u64)) -> T {
    let Some(span) = span else { return serve.await };
    let started = Instant::now();
    let response = serve.instrument(span.clone()).await;
    span.in_scope(|| log(&response, started.elapsed().as_micros() as u64));
    response
}

/// Writes the current trace context into outgoing headers.
pub fn propagate(headers: &mut HeaderMap) {
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut Headers(headers));
}

struct Headers<T>(T);

impl Extractor for Headers<&HeaderMap> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(HeaderName::as_str).collect()
    }
}

impl Injector for Headers<&mut HeaderMap> {
    fn set(&mut self, key: &str, value: String) {
        if !value.is_empty()
            && let (Ok(name), Ok(value)) = (HeaderName::try_from(key), HeaderValue::try_from(value))
        {
            self.0.insert(name, value);
        }
    }
}
