//! The descriptors as plain data: every method with its route and roles, and every message with
//! its fields and limits.

mod model;
mod reader;

use std::{collections::HashMap, sync::LazyLock};

pub use self::model::{
    EnumValue, Field, Kind, MAX_BUNDLE_BYTES, MAX_LARGE_REQUEST_BYTES, Message, Method, Shape,
};

/// Every method of every service.
pub fn methods() -> &'static [Method] {
    &METHODS
}

/// The method with this gRPC path.
pub fn method(path: &str) -> Option<&'static Method> {
    static BY_PATH: LazyLock<HashMap<&str, &Method>> = LazyLock::new(|| {
        METHODS
            .iter()
            .map(|method| (method.path.as_str(), method))
            .collect()
    });

    BY_PATH.get(path).copied()
}

#[expect(
    clippy::expect_used,
    reason = "the descriptors are compiled in, so any test would meet a fault in them"
)]
static METHODS: LazyLock<Vec<Method>> =
    LazyLock::new(|| reader::read_methods(crate::DESCRIPTORS).expect("the descriptors are usable"));
