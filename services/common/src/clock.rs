//! The present time.

use chrono::{DateTime, SubsecRound, Utc};

/// The present, cut to the microseconds that Postgres keeps.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
