//! Receipts and audits of a small log, both intact and damaged.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod audits;
mod fixture;
mod receipts;
