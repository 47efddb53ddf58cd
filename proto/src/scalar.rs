//! A boolean, a number or a text: all that Muster accepts of `google.protobuf.Value`.

pub use prost_types::{Value, value::Kind};
