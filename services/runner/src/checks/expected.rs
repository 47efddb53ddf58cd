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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_compared_by_value() {
        assert!(equals(" 1.50\n", &1.5.into()));
        assert!(!equals("1.5 kg", &1.5.into()));
    }

    #[test]
    fn a_text_is_compared_by_spelling() {
        assert!(equals("1.5\n", &" 1.5".into()));
        assert!(!equals("1.50", &"1.5".into()));
    }

    #[test]
    fn a_boolean_must_be_spelled_as_in_json() {
        assert!(equals("true", &true.into()));
        assert!(!equals("True", &true.into()));
    }
}
