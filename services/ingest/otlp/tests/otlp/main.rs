//! Tests of the crate through its public interface, on records that they build and on real ones.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helper fails by panicking"
)]

mod captures;
mod claude;
mod clients;
mod frameworks;
mod json;
mod moods;
mod properties;
mod records;
mod totals;
mod values;
