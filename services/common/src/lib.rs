//! Plumbing shared by Muster's services: serving, authentication, rate limits, errors, telemetry and pools.

pub mod auth;
pub mod background;
pub mod batch;
pub mod call;
pub mod client;
pub mod db;
pub mod error;
pub mod gate;
pub mod headers;
pub mod idempotency;
pub mod limiter;
pub mod load;
pub mod metrics;
pub mod ops;
pub mod outbound;
pub mod paging;
pub mod redis;
pub mod server;
pub mod settings;
pub mod telemetry;
pub mod tls;

use chrono::{DateTime, SubsecRound, Utc};

pub use self::error::{Error, Result};

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The present, cut to the microseconds that Postgres keeps.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
