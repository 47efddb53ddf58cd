//! What a request leaves behind: a span, a log line and a count.

use std::{pin::Pin, time::Instant};

use http::HeaderMap;
use opentelemetry::{
    Context,
    context::FutureExt,
    trace::{SpanContext, Status, TraceContextExt, TraceFlags, TraceState},
};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator};
use tonic::Code;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{
    context,
    export::is_exporting,
    metrics::{self, Outcome},
};
use crate::exports::Signal;

/// The target of the line that each request leaves. Operators filter on it, so it is fixed.
pub(super) const LOG_TARGET: &str = "muster_common::telemetry";

/// The telemetry of one incoming request.
pub struct RequestTrace {
    /// How the request came in: the `door` label of the metrics.
    door: &'static str,
    /// `None` for a private call, which leaves no span, no line and no count of its own.
    method: Option<&'static str>,
    trace: Context,
    span: Span,
}

impl RequestTrace {
    /// Joins the caller's trace, if it sent one.
    ///
    /// `names` holds the RPC's name and the span's, and is `None` for a private call.
    pub fn new(
        door: &'static str,
        names: Option<(&'static str, &str)>,
        headers: &HeaderMap,
    ) -> Self {
        let Some((method, span_name)) = names else {
            return RequestTrace {
                door,
                method: None,
                trace: Context::new(),
                span: Span::none(),
            };
        };

        let caller = context::extract(headers);
        if !is_exporting() {
            return RequestTrace {
                door,
                method: Some(method),
                trace: without_span(&caller),
                span: Span::none(),
            };
        }

        let span = tracing::info_span!(
            target: LOG_TARGET,
            parent: None,
            "request",
            otel.name = span_name,
            otel.kind = "server",
        );
        // This fails only where no tracer is installed, and there is then no trace to join.
        let _ = span.set_parent(caller);
        RequestTrace {
            door,
            method: Some(method),
            trace: span.context(),
            span,
        }
    }

    /// An export is counted and logged, but is part of no trace. Otherwise a Muster that sends its
    /// spans to itself would make new ones by taking them, for ever.
    pub fn of_export(door: &'static str, signal: Signal) -> Self {
        RequestTrace {
            door,
            method: Some(signal.method_name()),
            trace: Context::new(),
            span: Span::none(),
        }
    }

    /// Serves the request within its trace, and records how it ended, as `code_of` reads that.
    pub async fn observe<T>(
        self,
        serving: Pin<&mut impl Future<Output = T>>,
        code_of: impl FnOnce(&T) -> Code,
    ) -> T {
        let started = Instant::now();
        let trace_id = context::trace_id_of(&self.trace);
        let response = serving.with_context(self.trace).await;

        let code = code_of(&response);
        let took = started.elapsed();
        let outcome = Outcome::from(code);
        metrics::count_request(self.door, self.method, outcome, took);

        if let Some(method) = self.method {
            if outcome.is_server_failure() {
                self.span.set_status(Status::error(code.description()));
            }
            let micros = took.as_micros() as u64;
            tracing::info!(target: LOG_TARGET, method, ?code, micros, trace_id, "{}", self.door);
        }
        response
    }
}

/// The caller's trace or a new one, for a process that exports no spans and so builds none. The
/// trace id still reaches the logs and the next service.
fn without_span(caller: &Context) -> Context {
    let mut span_context = caller.span().span_context().clone();
    if !span_context.is_valid() {
        let ids = RandomIdGenerator::default();
        let is_remote = false;
        span_context = SpanContext::new(
            ids.new_trace_id(),
            ids.new_span_id(),
            TraceFlags::SAMPLED,
            is_remote,
            TraceState::NONE,
        );
    }
    Context::new().with_remote_span_context(span_context)
}
