//! The serving side of gRPC: the gate before every RPC, and what a handler gets from it.

pub mod call;
#[cfg(feature = "redis")]
pub mod gate;
pub mod headers;
#[cfg(feature = "redis")]
pub mod limiter;
#[cfg(feature = "redis")]
pub mod server;

use std::time::Duration;

use muster_proto::{contract::Method, options::v1::MethodRules};

/// The longest that any call may take.
pub fn deadline(method: &Method) -> Duration {
    Duration::from_secs(match method.rules {
        MethodRules { waits: true, .. } => 330,
        MethodRules { large: true, .. } => 120,
        _ => 30,
    })
}
