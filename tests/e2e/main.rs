//! End-to-end tests: the real binary on real Postgres and Redis, each test with a database and key prefix of its own.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod access;
mod attestation;
mod backups;
mod cases;
mod cheats;
mod check_ins;
mod commands;
mod connectors;
#[path = "../deploy/manifests.rs"]
mod deploy;
mod docs;
mod durability;
#[cfg(target_os = "linux")]
mod executor;
mod faults;
mod fleet;
mod front_doors;
mod history;
mod input;
mod journey;
mod keys;
#[cfg(target_os = "linux")]
#[path = "../deploy/kubernetes.rs"]
mod kubernetes;
mod launcher;
mod limits;
mod mood;
mod mood_batches;
mod mood_privacy;
mod overload;
mod receipts;
mod sandbox;
#[path = "../support/src/lib.rs"]
mod support;
mod tasks;
mod telemetry;
#[path = "../deploy/tls.rs"]
mod tls;
mod verdicts;
mod webhooks;
