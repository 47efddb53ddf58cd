//! Tests of what is in `deploy/`, and of TLS, with the tools that an operator would use.
//!
//! `make test-all` runs these. Those that need root are ignored unless asked for.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[cfg(target_os = "linux")]
mod api_server;
mod certificates;
mod cluster;
mod compose;
mod deploy_dir;
#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod image;
mod manifests;
mod monitoring;
mod secrets;
mod tls;
mod tls_servers;
