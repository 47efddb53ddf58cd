//! End-to-end tests: the real binary on real Postgres and Redis, each test with a database and key prefix of its own.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod access;
mod attestation;
mod cases;
mod cheats;
mod check_ins;
mod commands;
mod connectors;
mod docs;
mod durability;
mod fleet;
mod front_doors;
mod history;
mod input;
mod journey;
mod keys;
mod launcher;
mod limits;
mod mood;
mod mood_batches;
mod mood_privacy;
mod receipts;
mod sandbox;
mod support;
mod tasks;
mod verdicts;
mod webhooks;
