//! Tests of what is in `deploy/`, and of TLS, with the tools that an operator would use.
//!
//! `make test-all` runs these. The test of the image needs root, and is ignored unless asked for.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod certificates;
#[cfg(target_os = "linux")]
mod kubernetes;
mod manifests;
mod monitoring;
mod tls;
