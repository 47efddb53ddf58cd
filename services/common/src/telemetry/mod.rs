//! What a request leaves behind: a span, a log line and a count, tied together by W3C trace context.

mod export;
pub mod metrics;
pub mod ops;
mod output;
mod setup;

use std::{pin::Pin, time::Instant};

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::{
    Context,
    context::FutureExt,
    propagation::{Extractor, Injector, TextMapPropagator},
    trace::{SpanContext, Status, TraceContextExt, TraceFlags, TraceId, TraceState},
};
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{IdGenerator, RandomIdGenerator},
};
use tracing::{
    Span,
    field::{DisplayValue, display},
};
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub(crate) use self::export::{BatchTraces, is_exporting};
use self::metrics::Outcome;
pub use self::setup::{LogFormat, Telemetry, init};

/// The target of the line that each request leaves.
const REQUESTS: &str = module_path!();

/// One incoming request.
pub struct RequestTrace {
    door: &'static str,
    /// `None` for a private call, which leaves no span, no line and no count of its own.
    method: Option<&'static str>,
    trace: Context,
    span: Span,
}

impl RequestTrace {
    /// `names` are the RPC's and the span's. The span joins the caller's trace, if it sent one.
    pub fn new(
        door: &'static str,
        names: Option<(&'static str, &str)>,
        headers: &HeaderMap,
    ) -> Self {
        let caller = || {
            TraceContextPropagator::new().extract_with_context(&Context::new(), &Headers(headers))
        };
        let (trace, span) = match names {
            None => (Context::new(), Span::none()),
            Some(_) if !is_exporting() => (unrecorded(&caller()), Span::none()),
            Some((_, name)) => {
                let span = tracing::info_span!(parent: None, "request", otel.name = name, otel.kind = "server");
                // It fails only where no tracer is installed, and there is then no trace to join.
                let _ = span.set_parent(caller());
                (span.context(), span)
            }
        };
        RequestTrace {
            door,
            method: names.map(|(method, _)| method),
            trace,
            span,
        }
    }

    /// Serves the request within its trace. `code` reads how it ended.
    pub async fn observe<T>(
        self,
        serve: Pin<&mut impl Future<Output = T>>,
        code: impl FnOnce(&T) -> tonic::Code,
    ) -> T {
        let (
            RequestTrace {
                door,
                method,
                trace,
                span,
            },
            started,
        ) = (self, Instant::now());
        let trace_id = trace.span().span_context().trace_id();
        let response = serve.with_context(trace).await;
        let (code, took) = (code(&response), started.elapsed());
        let outcome = Outcome::of_code(code);
        metrics::request(door, method, outcome, took);
        if let Some(method) = method {
            if matches!(outcome, Outcome::Unavailable | Outcome::Error) {
                span.set_status(Status::error(code.description()));
            }
            tracing::info!(method, ?code, micros = took.as_micros() as u64, %trace_id, "{door}");
        }
        response
    }
}

/// With nowhere to send a span, none is built. The trace still goes on, to the logs and to the next service.
fn unrecorded(caller: &Context) -> Context {
    let caller = caller.span();
    Context::new().with_remote_span_context(match caller.span_context() {
        joined if joined.is_valid() => joined.clone(),
        _ => {
            let ids = RandomIdGenerator::default();
            SpanContext::new(
                ids.new_trace_id(),
                ids.new_span_id(),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            )
        }
    })
}

/// That of the request being served, for a log line.
pub(crate) fn trace_id() -> Option<DisplayValue<TraceId>> {
    Context::map_current(|trace| {
        trace
            .has_active_span()
            .then(|| display(trace.span().span_context().trace_id()))
    })
}

/// Whether the current trace is sent to a collector.
pub fn is_exported() -> bool {
    is_exporting() && Context::map_current(export::is_sampled)
}

/// Writes the current trace context into outgoing headers.
pub fn propagate(headers: &mut HeaderMap) {
    TraceContextPropagator::new().inject_context(&Context::current(), &mut Headers(headers));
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
            && let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(key), HeaderValue::try_from(value))
        {
            // It is never sent twice, so it must not push other headers out of HTTP/2's table.
            value.set_sensitive(true);
            self.0.insert(name, value);
        }
    }
}
