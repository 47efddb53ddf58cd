//! Compares what a check saw with the value that its `equals` asks for.

use muster_proto::scalar::{Kind, Value};

/// Reads `seen` as the type of `expected`. White space around either is ignored.
pub fn equals(seen: &str, expected: &Value) -> bool {
    let seen = seen.trim();
    match &expected.kind {
        Some(Kind::BoolValue(expected)) => seen.parse() == Ok(*expected),
        Some(Kind::NumberValue(expected)) => seen.parse() == Ok(*expected),
        Some(Kind::StringValue(expected)) => seen == expected.trim(),
        _ => false,
    }
}
