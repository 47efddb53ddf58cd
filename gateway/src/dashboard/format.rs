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
