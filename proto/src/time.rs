//! Conversions between protobuf timestamps and `chrono`.

use chrono::{DateTime, NaiveDate, Utc};
pub use prost_types::Timestamp;

/// A timestamp has no leap second, so one is clamped to the end of the second before it.
pub fn timestamp(time: DateTime<Utc>) -> Timestamp {
    Timestamp {
        seconds: time.timestamp(),
        nanos: time.timestamp_subsec_nanos().min(999_999_999).cast_signed(),
    }
}

/// A timestamp that is out of range reads as the epoch. Validation refuses those in requests.
pub fn datetime(time: Timestamp) -> DateTime<Utc> {
    DateTime::from_timestamp(time.seconds, time.nanos.cast_unsigned()).unwrap_or_default()
}

/// Reads a day that is written exactly as YYYY-MM-DD.
pub fn date(text: &str) -> Option<NaiveDate> {
    let day: NaiveDate = text.parse().ok()?;
    (day.to_string() == text).then_some(day)
}
