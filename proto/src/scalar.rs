//! A boolean, a number or a text: all that we take of `google.protobuf.Value`.

pub use prost_types::{Value, value::Kind};
