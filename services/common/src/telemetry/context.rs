//! The current trace, and the W3C headers that carry it from one service to the next.

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::{
    Context,
    propagation::{Injector, TextMapPropagator},
    trace::{TraceContextExt, TraceId},
};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::field::{DisplayValue, display};

use super::export::is_exporting;

/// The trace id of the request that is being served, as a field for a log line.
pub(crate) fn trace_id() -> Option<DisplayValue<TraceId>> {
    Context::map_current(trace_id_of)
}

pub(super) fn trace_id_of(trace: &Context) -> Option<DisplayValue<TraceId>> {
    if !trace.has_active_span() {
        return None;
    }
    Some(display(trace.span().span_context().trace_id()))
}

/// Whether the current trace is sent to a collector.
pub fn is_exported() -> bool {
    is_exporting() && Context::map_current(is_sampled)
}

pub(super) fn is_sampled(trace: &Context) -> bool {
    trace.span().span_context().is_sampled()
}

/// The caller's trace, from a request's headers.
pub(super) fn extract(headers: &HeaderMap) -> Context {
    TraceContextPropagator::new().extract_with_context(&Context::new(), &HeaderExtractor(headers))
}

/// Writes the current trace into outgoing headers.
pub fn propagate(headers: &mut HeaderMap) {
    let mut injector = UnindexedInjector(headers);
    TraceContextPropagator::new().inject_context(&Context::current(), &mut injector);
}

/// Unlike `opentelemetry_http::HeaderInjector`, this keeps its values out of HTTP/2's header table.
/// No trace header is sent twice, so there it would only push out the headers that are.
struct UnindexedInjector<'a>(&'a mut HeaderMap);

impl Injector for UnindexedInjector<'_> {
    fn set(&mut self, name: &str, value: String) {
        if !value.is_empty()
            && let Ok(name) = HeaderName::try_from(name)
            && let Ok(mut value) = HeaderValue::try_from(value)
        {
            value.set_sensitive(true);
            self.0.insert(name, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callers_trace_is_passed_on_with_no_other_header() {
        let traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
        let mut incoming = HeaderMap::new();
        incoming.insert("traceparent", HeaderValue::from_static(traceparent));

        let _current = extract(&incoming).attach();
        let mut outgoing = HeaderMap::new();
        propagate(&mut outgoing);

        assert_eq!(outgoing, incoming);
    }
}
