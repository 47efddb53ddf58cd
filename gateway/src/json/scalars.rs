//! Reads one JSON value as a field's type. Each error is a problem, worded to follow the field's
//! path.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use chrono::{DateTime, FixedOffset};
use muster_proto::{
    contract::{EnumValue, Field, Kind},
    scalar,
    time::{Timestamp, timestamp},
    validate::Limits,
};
use prost::encoding as wire;

use super::{names, syntax::Node};

const MAX_INT32: f64 = i32::MAX as f64;
/// Whole numbers are read as doubles, which are exact up to here.
const MAX_INT64: f64 = (1u64 << 53) as f64;

type Result<T> = std::result::Result<T, String>;

/// Writes the value under the field number `tag`. It writes nothing if there is a problem.
pub fn write(field: &Field, tag: u32, node: &Node<'_>, out: &mut Vec<u8>) -> Result<()> {
    let limits = &field.limits;
    match &field.kind {
        Kind::Bool => wire::bool::encode(tag, &boolean(node)?, out),
        Kind::Int32 => wire::int64::encode(tag, &integer(node, MAX_INT32, limits)?, out),
        Kind::Int64 => wire::int64::encode(tag, &integer(node, MAX_INT64, limits)?, out),
        Kind::Double => wire::double::encode(tag, &double(node)?, out),
        Kind::Text => write_bytes(tag, text(node)?.as_bytes(), out),
        Kind::Bytes => write_bytes(tag, &base64(node)?, out),
        Kind::Time => wire::message::encode(tag, &time(node)?, out),
        Kind::Scalar => wire::message::encode(tag, &any_scalar(node)?, out),
        Kind::Enum(values) => wire::int32::encode(tag, &enumeration(values, node)?, out),
        Kind::Message(_) => return Err(expected("an object", node)),
    }
    Ok(())
}

/// Writes a length-delimited field: a string, bytes, or a message that is already encoded.
pub fn write_bytes(tag: u32, bytes: &[u8], out: &mut Vec<u8>) {
    wire::encode_key(tag, wire::WireType::LengthDelimited, out);
    wire::encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The number of the enum value that `text` names. Blank text gives 0, which means absent.
pub fn enum_from_text(values: &[EnumValue], text: &str) -> Result<i32> {
    enumeration(values, &Node::Text(text.into()))
}

fn boolean(node: &Node<'_>) -> Result<bool> {
    if let Node::Bool(value) = node {
        return Ok(*value);
    }

    match literal(node).map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "1") => Ok(true),
        Some("false" | "no" | "0") => Ok(false),
        _ => Err(expected("true or false", node)),
    }
}

/// `max` is what the type can hold. The field's `limits` only word the problem with a larger value.
fn integer(node: &Node<'_>, max: f64, limits: &Limits) -> Result<i64> {
    let value = match finite(node) {
        Some(value) if value.fract() == 0.0 => value,
        _ => return Err(expected("a whole number", node)),
    };

    if value.abs() > max {
        return Err(limits.range_problem());
    }
    Ok(value as i64)
}

fn double(node: &Node<'_>) -> Result<f64> {
    let what = "a finite number, with no unit or separator and a dot for decimals";
    finite(node).ok_or_else(|| expected(what, node))
}

fn text<'a>(node: &'a Node<'_>) -> Result<&'a str> {
    match node {
        Node::Text(text) => Ok(text),
        Node::Number(digits) if finite(node).is_some() => Ok(digits),
        _ => Err(expected("text", node)),
    }
}

/// Takes either alphabet, with or without padding.
fn base64(node: &Node<'_>) -> Result<Vec<u8>> {
    let text = literal(node).ok_or_else(|| expected("base64", node))?;
    // The `base64` command wraps its lines.
    let unwrapped: String = text
        .trim_end_matches('=')
        .split_ascii_whitespace()
        .collect();

    STANDARD_NO_PAD
        .decode(&unwrapped)
        .or_else(|_| URL_SAFE_NO_PAD.decode(&unwrapped))
        .map_err(|_| expected("base64", node))
}

fn time(node: &Node<'_>) -> Result<Timestamp> {
    // Unlike the strict parser, this one takes the `+0000` that `date +%z` writes.
    if let Some(text) = literal(node)
        && let Ok(time) = text.parse::<DateTime<FixedOffset>>()
    {
        return Ok(timestamp(time.to_utc()));
    }

    let what = "an RFC 3339 time with its zone, such as 2026-03-01T09:00:00Z";
    Err(expected(what, node))
}

/// Reads a boolean, a number or a text as the type that it has in JSON.
fn any_scalar(node: &Node<'_>) -> Result<scalar::Value> {
    match node {
        Node::Bool(value) => Ok((*value).into()),
        Node::Text(text) => Ok(text.as_ref().into()),
        _ => match finite(node) {
            Some(number) => Ok(number.into()),
            None => Err(expected("true, false, a finite number or text", node)),
        },
    }
}

fn enumeration(values: &[EnumValue], node: &Node<'_>) -> Result<i32> {
    let sent = match node {
        Node::Text(text) if text.trim().is_empty() => return Ok(0),
        Node::Text(text) => text,
        Node::Bool(true) => "yes",
        Node::Bool(false) => "no",
        _ => return Err(unknown_enum_value(values, node)),
    };

    values
        .iter()
        .find(|value| names::same(sent, &value.spelling) || sent == value.proto_name)
        .map(|value| value.number)
        .ok_or_else(|| unknown_enum_value(values, node))
}

fn unknown_enum_value(values: &[EnumValue], node: &Node<'_>) -> String {
    let spellings: Vec<&str> = values.iter().map(|value| &*value.spelling).collect();
    let problem = expected(&format!("one of {}", spellings.join(", ")), node);

    if let Node::Text(sent) = node
        && let Some(nearest) = names::nearest(sent, spellings)
    {
        return format!("{problem}; did you mean {nearest}?");
    }
    problem
}

/// The text of a number, or of a string without the space around it.
fn literal<'a>(node: &'a Node<'_>) -> Option<&'a str> {
    match node {
        Node::Text(text) => Some(text.trim()),
        Node::Number(digits) => Some(digits),
        _ => None,
    }
}

/// The finite number that a value spells, whether or not it is in quotes.
fn finite(node: &Node<'_>) -> Option<f64> {
    let number: f64 = literal(node)?.parse().ok()?;
    if number.is_finite() {
        Some(number)
    } else {
        None
    }
}

fn expected(what: &str, node: &Node<'_>) -> String {
    format!("must be {what}, not {}", node.describe())
}
