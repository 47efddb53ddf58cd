//! Sends spans over OTLP, as the standard `OTEL_*` variables ask.

use std::{env, sync::LazyLock};

use opentelemetry::KeyValue;
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tonic::transport::ClientTlsConfig;

use crate::box_error::BoxError;

static IS_EXPORTING: LazyLock<bool> = LazyLock::new(|| {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return false;
    }
    match variable("OTEL_TRACES_EXPORTER") {
        Some(exporter) => exporter != "none",
        None => otlp_setting("ENDPOINT").is_some(),
    }
});

/// Whether this process sends spans anywhere.
pub fn is_exporting() -> bool {
    *IS_EXPORTING
}

pub fn provider(service: &str) -> Result<SdkTracerProvider, BoxError> {
    let mut provider = SdkTracerProvider::builder().with_resource(resource(service));
    if is_exporting() {
        provider = provider.with_batch_exporter(exporter()?);
    }
    Ok(provider.build())
}

fn resource(service: &str) -> Resource {
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let mut resource = Resource::builder().with_attribute(version);

    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let is_named = variable("OTEL_SERVICE_NAME").is_some() || attributes.contains("service.name=");
    if !is_named {
        resource = resource.with_service_name(service.to_owned());
    }
    resource.build()
}

fn exporter() -> Result<SpanExporter, BoxError> {
    if variable("OTEL_TRACES_EXPORTER").is_some_and(|exporter| exporter != "otlp") {
        return Err("OTEL_TRACES_EXPORTER must be otlp or none".into());
    }
    match otlp_setting("PROTOCOL").as_deref() {
        Some("grpc") => grpc_exporter(),
        Some("http/protobuf") | None => Ok(SpanExporter::builder().with_http().build()?),
        Some(_) => Err("OTEL_EXPORTER_OTLP_PROTOCOL must be grpc or http/protobuf".into()),
    }
}

fn grpc_exporter() -> Result<SpanExporter, BoxError> {
    let mut builder = SpanExporter::builder().with_tonic();
    if otlp_setting("ENDPOINT").is_some_and(|url| url.starts_with("https:")) {
        builder = builder.with_tls_config(ClientTlsConfig::new().with_native_roots());
    }
    Ok(builder.build()?)
}

/// The exporter's setting for traces, or else the one for all signals.
fn otlp_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
