//! Plumbing shared by Muster's services: serving, authentication, rate limits, errors, telemetry and pools.

pub mod auth;
pub mod background;
pub mod batch;
pub mod client;
pub mod error;
pub mod grpc;
pub mod idempotency;
pub mod ids;
pub mod load;
pub mod outbound;
pub mod paging;
pub mod settings;
pub mod shutdown;
pub mod storage;
pub mod telemetry;
pub mod tls;

use chrono::{DateTime, SubsecRound, Utc};

pub use self::error::{Error, Result};

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The present, cut to the microseconds that Postgres keeps.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
