//! The values that are expected, asserted and observed.

use muster_proto::scalar::{Kind, Value};
use muster_verdict::Scalar;

/// `None` for anything but a boolean, a number or a text.
pub fn scalar(value: &Value) -> Option<Scalar> {
    match value.kind.as_ref()? {
        Kind::BoolValue(value) => Some(Scalar::Bool(*value)),
        Kind::NumberValue(value) => Some(Scalar::Number(*value)),
        Kind::StringValue(text) => Some(Scalar::Text(text.clone())),
        Kind::NullValue(_) | Kind::StructValue(_) | Kind::ListValue(_) => None,
    }
}
