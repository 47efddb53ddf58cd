//! Sends spans over OTLP, as the standard `OTEL_*` variables ask.
//!
//! A platform may set those for every program that it runs. So a value that Muster cannot use gets
//! a warning, and stops nothing.

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
};

use opentelemetry::KeyValue;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tonic::transport::ClientTlsConfig;

use crate::box_error::BoxError;

static IS_EXPORTING: AtomicBool = AtomicBool::new(false);

/// Whether this process sends spans anywhere. It does not before [`provider`] has been called.
pub fn is_exporting() -> bool {
    IS_EXPORTING.load(Ordering::Relaxed)
}

pub fn provider(service: &str) -> SdkTracerProvider {
    let provider = SdkTracerProvider::builder().with_resource(resource(service));
    if !is_export_wanted() {
        return provider.build();
    }

    match exporter() {
        Ok(exporter) => {
            IS_EXPORTING.store(true, Ordering::Relaxed);
            provider.with_batch_exporter(exporter).build()
        }
        Err(cause) => {
            tracing::warn!(%cause, "the OTEL_ settings are not usable, so no traces are sent");
            provider.build()
        }
    }
}

fn is_export_wanted() -> bool {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return false;
    }
    let Some(exporters) = variable("OTEL_TRACES_EXPORTER") else {
        return otlp_setting("ENDPOINT").is_some();
    };

    let mut names_otlp = false;
    for exporter in exporters.to_lowercase().split(',') {
        match exporter.trim() {
            "otlp" => names_otlp = true,
            "none" => {}
            other => tracing::warn!(
                "OTEL_TRACES_EXPORTER names {other}, which is ignored; it can be otlp or none"
            ),
        }
    }
    names_otlp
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
    let protocol = otlp_setting("PROTOCOL").map(|protocol| protocol.to_lowercase());

    match protocol.as_deref() {
        Some("grpc") => grpc_exporter(),
        Some("http/protobuf") | None => http_exporter(),
        Some(other) => {
            tracing::warn!(
                "OTEL_EXPORTER_OTLP_PROTOCOL is {other}, which is not supported, so traces are \
                 sent as http/protobuf; it can be that or grpc"
            );
            http_exporter()
        }
    }
}

fn http_exporter() -> Result<SpanExporter, BoxError> {
    let builder = SpanExporter::builder().with_http();
    Ok(builder.with_protocol(Protocol::HttpBinary).build()?)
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
