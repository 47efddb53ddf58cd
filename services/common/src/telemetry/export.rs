//! Sends spans over OTLP, as the standard `OTEL_*` variables ask.

use std::{
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    trace::{Span, SpanKind, TraceContextExt, Tracer},
};
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    trace::{SdkTracer, SdkTracerProvider},
};
use tonic::transport::ClientTlsConfig;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{Layer, layer};

use crate::BoxError;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The setting for traces, or else the one for all signals.
fn otlp(setting: &str) -> Option<String> {
    ["TRACES_", ""]
        .into_iter()
        .find_map(|signal| variable(&format!("OTEL_EXPORTER_OTLP_{signal}{setting}")))
}

pub fn is_exporting() -> bool {
    static EXPORTING: LazyLock<bool> = LazyLock::new(|| {
        let disabled =
            variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        !disabled
            && variable("OTEL_TRACES_EXPORTER")
                .map_or(otlp("ENDPOINT").is_some(), |exporter| exporter != "none")
    });
    *EXPORTING
}

pub fn provider(service: &str) -> Result<SdkTracerProvider, BoxError> {
    let mut resource = Resource::builder()
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let in_attributes =
        variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name="));
    if variable("OTEL_SERVICE_NAME").is_none() && !in_attributes {
        resource = resource.with_service_name(service.to_owned());
    }
    let provider = SdkTracerProvider::builder().with_resource(resource.build());
    Ok(if is_exporting() {
        provider.with_batch_exporter(exporter()?)
    } else {
        provider
    }
    .build())
}

fn exporter() -> Result<SpanExporter, BoxError> {
    if variable("OTEL_TRACES_EXPORTER").is_some_and(|exporter| exporter != "otlp") {
        return Err("OTEL_TRACES_EXPORTER must be otlp or none".into());
    }
    let builder = SpanExporter::builder();
    Ok(match otlp("PROTOCOL").as_deref() {
        Some("grpc") if otlp("ENDPOINT").is_some_and(|url| url.starts_with("https:")) => builder
            .with_tonic()
            .with_tls_config(ClientTlsConfig::new().with_native_roots())
            .build()?,
        Some("grpc") => builder.with_tonic().build()?,
        Some("http/protobuf") | None => builder.with_http().build()?,
        Some(_) => return Err("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf".into()),
    })
}

pub fn is_sampled(trace: &Context) -> bool {
    trace.span().span_context().is_sampled()
}

/// The traces of the requests that share a batch. Its statements show in each of them.
pub struct BatchTraces(Vec<Context>);

impl BatchTraces {
    /// The context to run the batch in. A call that the batch makes joins the first of the traces.
    pub fn among<'a>(traces: impl Iterator<Item = &'a Context>) -> Context {
        let traces = Vec::from_iter(traces.filter(|trace| trace.has_active_span()).cloned());
        traces
            .first()
            .cloned()
            .unwrap_or_default()
            .with_value(BatchTraces(traces))
    }
}

/// Makes a span of each statement that sqlx reports within a trace. Values are bound, so the text holds none.
pub struct Statements(pub SdkTracer);

impl<S: Subscriber> Layer<S> for Statements {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let current = Context::current();
        let parents = current
            .get()
            .map_or(std::slice::from_ref(&current), |BatchTraces(sharers)| {
                sharers
            });
        for parent in parents.iter().filter(|parent| is_sampled(parent)) {
            let mut statement = Statement::default();
            event.record(&mut statement);
            let operation = statement
                .text
                .split([' ', ';'])
                .next()
                .unwrap_or_default()
                .to_owned();
            let attributes = [
                KeyValue::new("db.system.name", "postgresql"),
                KeyValue::new("db.query.text", statement.text),
            ];
            let span = self
                .0
                .span_builder(operation)
                .with_kind(SpanKind::Client)
                .with_attributes(attributes);
            span.with_start_time(SystemTime::now() - statement.took)
                .start_with_context(&self.0, parent)
                .end();
        }
    }
}

#[derive(Default)]
struct Statement {
    text: String,
    took: Duration,
}

impl Visit for Statement {
    fn record_str(&mut self, field: &Field, value: &str) {
        // A short statement is all in its summary.
        if matches!(field.name(), "summary" | "db.statement") && !value.is_empty() {
            self.text = Vec::from_iter(value.split_whitespace()).join(" ");
        }
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        if field.name() == "elapsed_secs" {
            self.took = Duration::try_from_secs_f64(value).unwrap_or_default();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}
