//! Reads one JSON value as a field's type.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use chrono::{DateTime, FixedOffset};
use muster_proto::{
    contract::{EnumValue, Field, Kind},
    scalar,
    time::timestamp,
};
use prost::encoding as wire;

use super::{names, syntax::Node};

/// Writes the value as field `number`, or returns the problem with it.
pub fn write(field: &Field, number: u32, node: &Node<'_>, out: &mut Vec<u8>) -> Result<(), String> {
    let wanted = |what: &str| format!("must be {what}, not {}", node.describe());
    match &field.kind {
        Kind::Bool => wire::bool::encode(
            number,
            &boolean(node).ok_or_else(|| wanted("true or false"))?,
            out,
        ),
        Kind::Double => {
            wire::double::encode(number, &finite(node).ok_or_else(|| wanted(A_NUMBER))?, out)
        }
        Kind::Int32 | Kind::Int64 => {
            let value = finite(node)
                .filter(|value| value.fract() == 0.0)
                .ok_or_else(|| wanted("a whole number"))?;
            let largest = if matches!(field.kind, Kind::Int32) {
                f64::from(i32::MAX)
            } else {
                LARGEST_EXACT
            };
            if value.abs() > largest {
                return Err(field.limits.range_problem());
            }
            wire::int64::encode(number, &(value as i64), out);
        }
        Kind::Text => match node {
            Node::Text(text) => length_delimited(number, text.as_bytes(), out),
            Node::Number(text) if finite(node).is_some() => {
                length_delimited(number, text.as_bytes(), out)
            }
            _ => return Err(wanted("text")),
        },
        Kind::Bytes => {
            length_delimited(number, &base64(node).ok_or_else(|| wanted("base64"))?, out)
        }
        Kind::Time => {
            // Unlike the strict parser, this takes the `+0000` that `date +%z` writes.
            let time = text(node).and_then(|text| text.parse::<DateTime<FixedOffset>>().ok());
            let time = time.ok_or_else(|| {
                wanted("an RFC 3339 time with its zone, such as 2026-03-01T09:00:00Z")
            })?;
            wire::message::encode(number, &timestamp(time.to_utc()), out);
        }
        Kind::Scalar => {
            let value: scalar::Value = match node {
                Node::Bool(value) => (*value).into(),
                Node::Text(text) => text.as_ref().into(),
                _ => finite(node)
                    .ok_or_else(|| wanted("true, false, a finite number or text"))?
                    .into(),
            };
            wire::message::encode(number, &value, out);
        }
        Kind::Enum(values) => wire::int32::encode(number, &enumeration(values, node)?, out),
        Kind::Message(_) => return Err(wanted("an object")),
    }
    Ok(())
}

const A_NUMBER: &str = "a finite number, with no unit or separator and a dot for decimals";
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

pub fn length_delimited(number: u32, bytes: &[u8], out: &mut Vec<u8>) {
    wire::encode_key(number, wire::WireType::LengthDelimited, out);
    wire::encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// The number of the enum value that `text` names. Blank text gives 0, which means absent.
pub fn enum_from_text(values: &[EnumValue], text: &str) -> Result<i32, String> {
    enumeration(values, &Node::Text(text.into()))
}

fn text<'a>(node: &'a Node<'_>) -> Option<&'a str> {
    match node {
        Node::Text(text) => Some(text.trim()),
        Node::Number(text) => Some(text),
        _ => None,
    }
}

fn finite(node: &Node<'_>) -> Option<f64> {
    text(node)?
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
}

fn boolean(node: &Node<'_>) -> Option<bool> {
    if let Node::Bool(value) = node {
        return Some(*value);
    }
    match text(node)?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn base64(node: &Node<'_>) -> Option<Vec<u8>> {
    // The `base64` command wraps its lines.
    let text: String = text(node)?
        .trim_end_matches('=')
        .split_ascii_whitespace()
        .collect();
    STANDARD_NO_PAD
        .decode(&text)
        .or_else(|_| URL_SAFE_NO_PAD.decode(&text))
        .ok()
}

fn enumeration(values: &[EnumValue], node: &Node<'_>) -> Result<i32, String> {
    let sent = match node {
        Node::Text(text) if text.trim().is_empty() => return Ok(0),
        Node::Text(text) => text,
        Node::Bool(true) => "yes",
        Node::Bool(false) => "no",
        _ => "",
    };
    let found = values
        .iter()
        .find(|value| names::same(sent, &value.spelling) || sent == value.proto_name);
    found.map(|value| value.number).ok_or_else(|| {
        let spellings: Vec<_> = values.iter().map(|value| value.spelling.as_str()).collect();
        let nearest = names::nearest(sent, spellings.iter().copied())
            .filter(|_| matches!(node, Node::Text(_)));
        let hint = nearest
            .map(|name| format!("; did you mean {name}?"))
            .unwrap_or_default();
        format!(
            "must be one of {}, not {}{hint}",
            spellings.join(", "),
            node.describe()
        )
    })
}
