//! OTLP's three services, through which agents' telemetry comes in.

pub mod api;
mod metrics;
mod size;
