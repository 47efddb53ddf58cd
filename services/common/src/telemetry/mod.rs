//! What a request leaves behind: a span, a log line and a count, tied together by W3C trace context.

mod export;
mod setup;

use std::time::Instant;

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::{
    propagation::{Extractor, Injector, TextMapPropagator},
    trace::{Status, TraceContextExt},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::{Instrument, Span, field};
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub(crate) use self::export::{Sharers, is_exporting};
pub use self::setup::{LogFormat, Telemetry, init};
use crate::metrics::{self, Outcome};

/// One incoming request.
pub struct Visit {
    door: &'static str,
    /// `None` for a private call, which leaves no span, no line and no count of its own.
    public: Option<(&'static str, Span)>,
}

impl Visit {
    /// `names` are the RPC's and the span's. The span joins the caller's trace, if it sent one.
    pub fn new(door: &'static str, names: Option<(&'static str, &str)>, headers: &HeaderMap) -> Self {
        Visit { door, public: names.map(|(method, name)| (method, server_span(name, headers))) }
    }

    /// Serves the request within its span. `code` reads how it ended.
    pub async fn observe<T>(self, serve: impl Future<Output = T>, code: impl FnOnce(&T) -> tonic::Code) -> T {
        let (started, door) = (Instant::now(), self.door);
        let (method, span) = self.public.map_or((None, Span::none()), |(method, span)| (Some(method), span));
        let response = serve.instrument(span.clone()).await;
        let (code, took) = (code(&response), started.elapsed());
        let outcome = Outcome::of_code(code);
        metrics::request(door, method, outcome, took);
        if method.is_some() {
            if matches!(outcome, Outcome::Unavailable | Outcome::Error) {
                span.set_status(Status::error(code.description()));
            }
            span.in_scope(|| tracing::info!(?code, micros = took.as_micros() as u64, "{door}"));
        }
        response
    }
}

fn server_span(name: &str, headers: &HeaderMap) -> Span {
    let span =
        tracing::info_span!(parent: None, "request", otel.name = name, otel.kind = "server", trace_id = field::Empty);
    // It fails only where no tracer is installed, and there is then no trace to join.
    let _ = span.set_parent(TraceContextPropagator::new().extract_with_context(&Default::default(), &Headers(headers)));
    span.record("trace_id", field::display(span.context().span().span_context().trace_id()));
    span
}

/// Writes the current trace context into outgoing headers.
pub fn propagate(headers: &mut HeaderMap) {
    TraceContextPropagator::new().inject_context(&opentelemetry::Context::current(), &mut Headers(headers));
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
