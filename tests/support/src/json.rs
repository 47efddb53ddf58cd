//! Reading and combining JSON values.

use serde_json::Value;

/// The value as a string. It panics on anything else.
#[track_caller]
pub fn text(value: &Value) -> &str {
    match value.as_str() {
        Some(text) => text,
        None => panic!("not text: {value}"),
    }
}

/// One field of each object in a list.
#[track_caller]
pub fn pluck(list: &Value, field: &str) -> Vec<Value> {
    let Some(entries) = list.as_array() else {
        panic!("not a list: {list}");
    };

    entries.iter().map(|entry| entry[field].clone()).collect()
}

/// `base`, with the fields of `more` added or replaced.
pub fn with_fields(mut base: Value, more: Value) -> Value {
    for (name, value) in more.as_object().unwrap() {
        base[name] = value.clone();
    }

    base
}
