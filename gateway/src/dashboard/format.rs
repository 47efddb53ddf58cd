//! Times, figures and identifiers, as the pages print them.

use muster_proto::{
    scalar,
    time::{Timestamp, datetime},
};
use serde_json::json;

use crate::json::Number;

/// A time to the minute.
pub fn time(time: Option<Timestamp>) -> String {
    match time {
        Some(time) => datetime(time).format("%Y-%m-%d %H:%M UTC").to_string(),
        None => "never".into(),
    }
}

/// A number as the API writes it.
pub fn number(number: f64) -> String {
    json!(Number(number)).to_string()
}

/// A boolean, a number or a text as the API writes it, so text is in quotes.
pub fn scalar(value: &scalar::Value) -> String {
    match &value.kind {
        Some(scalar::Kind::BoolValue(boolean)) => boolean.to_string(),
        Some(scalar::Kind::NumberValue(value)) => number(*value),
        Some(scalar::Kind::StringValue(text)) => json!(text).to_string(),
        _ => String::new(),
    }
}

/// Text with its identifiers, such as a signal's id or an enum's spelling, turned into words.
pub fn words(text: &str) -> String {
    text.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_cut_to_the_minute() {
        let almost_two_minutes = Timestamp {
            seconds: 119,
            nanos: 999_000_000,
        };
        assert_eq!(time(Some(almost_two_minutes)), "1970-01-01 00:01 UTC");
    }

    #[test]
    fn a_missing_time_is_never() {
        assert_eq!(time(None), "never");
    }

    #[test]
    fn a_number_has_no_more_digits_than_it_needs() {
        assert_eq!(number(100.0), "100");
        assert_eq!(number(0.125), "0.125");
        assert_eq!(number(1e-7), "1e-7");
    }

    #[test]
    fn quotes_tell_text_from_a_number_or_a_boolean() {
        assert_eq!(scalar(&12.0.into()), "12");
        assert_eq!(scalar(&"12".into()), r#""12""#);
        assert_eq!(scalar(&true.into()), "true");
    }
}
