//! The work that runners and judges lease.

pub mod api;
