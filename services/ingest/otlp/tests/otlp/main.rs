//! Tests of the crate through its public interface, on records that they build and on real ones.

mod captures;
mod totals;
