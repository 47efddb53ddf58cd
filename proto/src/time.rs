//! Conversions between protobuf timestamps and `chrono`.

use chrono::{DateTime, Utc};
pub use prost_types::Timestamp;

pub fn timestamp(time: DateTime<Utc>) -> Timestamp {
    Timestamp {
        seconds: time.timestamp(),
        nanos: time.timestamp_subsec_nanos().min(999_999_999).cast_signed(),
    }
}

/// Validation refuses timestamps that are out of range. One that was never validated reads as the epoch.
pub fn datetime(time: Timestamp) -> DateTime<Utc> {
    DateTime::from_timestamp(time.seconds, time.nanos.cast_unsigned()).unwrap_or_default()
}
