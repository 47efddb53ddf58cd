//! From protobuf's wire format to JSON.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::SecondsFormat;
use muster_proto::{
    contract::{Field, Kind, Message, Shape},
    scalar,
    time::{Timestamp, datetime},
    wire::{self, Malformed, Raw},
};
use prost::Message as _;
use serde::{Serialize, Serializer};

type Result<T = ()> = std::result::Result<T, Malformed>;

pub fn from_wire(message: &Message, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut writer = Writer {
        out: Vec::with_capacity(bytes.len() * 2),
        found: Vec::with_capacity(64),
    };
    writer.object(message, bytes)?;
    Ok(writer.out)
}

/// A double as the dialect writes it: a whole number has no `.0`.
pub struct Number(pub f64);

impl Number {
    /// A whole number of this size or more is written as a double.
    const INTEGER_LIMIT: f64 = 1e15;
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Number(value) = *self;
        if value.fract() == 0.0 && value.abs() < Number::INTEGER_LIMIT {
            serializer.serialize_i64(value as i64)
        } else {
            serializer.serialize_f64(value)
        }
    }
}

struct Writer<'a> {
    out: Vec<u8>,
    /// The numbered values of each message that is being written, outermost first.
    found: Vec<(u32, Raw<'a>)>,
}

impl<'a> Writer<'a> {
    fn object(&mut self, message: &Message, bytes: &'a [u8]) -> Result {
        self.out.push(b'{');
        self.members(message, bytes)?;
        self.out.push(b'}');
        Ok(())
    }

    fn members(&mut self, message: &Message, bytes: &'a [u8]) -> Result {
        let start = self.found.len();
        for entry in wire::fields(bytes) {
            self.found.push(entry?);
        }
        let ours = start..self.found.len();
        for field in &message.fields {
            match (field.shape, field.inlined()) {
                (Shape::List | Shape::Map, _) => {
                    self.key(field.name.as_bytes())?;
                    self.collection(field, ours.clone())?;
                }
                (_, Some(inner)) => {
                    if let Some(value) = self.last(field, ours.clone()) {
                        self.members(inner, value.bytes())?;
                    }
                }
                (shape, None) => {
                    let value = self
                        .last(field, ours.clone())
                        .or((shape == Shape::Plain).then_some(Raw::Number(0)));
                    if let Some(value) = value.filter(|value| can_be_spelled(field, *value)) {
                        self.key(field.name.as_bytes())?;
                        self.value(field, value)?;
                    }
                }
            }
        }
        self.found.truncate(start);
        Ok(())
    }

    fn last(&self, field: &Field, among: Range<usize>) -> Option<Raw<'a>> {
        self.found[among]
            .iter()
            .rfind(|(number, _)| *number == field.number)
            .map(|(_, value)| *value)
    }

    fn collection(&mut self, field: &Field, among: Range<usize>) -> Result {
        let is_map = field.shape == Shape::Map;
        self.out.push(if is_map { b'{' } else { b'[' });
        for index in among {
            match self.found[index] {
                (number, _) if number != field.number => {}
                (_, entry) if is_map => {
                    let entry = wire::fields(entry.bytes()).collect::<Result<Vec<_>>>()?;
                    let part = |wanted| {
                        entry
                            .iter()
                            .rfind(|(number, _)| *number == wanted)
                            .map_or(Raw::Number(0), |part| part.1)
                    };
                    self.key(part(1).bytes())?;
                    self.value(field, part(2))?;
                }
                (_, value) => {
                    self.separate();
                    self.value(field, value)?;
                }
            }
        }
        self.out.push(if is_map { b'}' } else { b']' });
        Ok(())
    }

    fn value(&mut self, field: &Field, value: Raw<'a>) -> Result {
        match &field.kind {
            Kind::Bool => self.json(value.number() != 0),
            Kind::Int32 | Kind::Int64 => self.json(value.number().cast_signed()),
            Kind::Double => self.double(f64::from_bits(value.number())),
            Kind::Text => self.string(value.bytes()),
            Kind::Bytes => self.json(BASE64_STANDARD.encode(value.bytes())),
            Kind::Time => {
                let time = datetime(Timestamp::decode(value.bytes()).map_err(|_| Malformed)?);
                self.json(time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
            }
            Kind::Scalar => match scalar::Value::decode(value.bytes())
                .map_err(|_| Malformed)?
                .kind
            {
                Some(scalar::Kind::BoolValue(value)) => self.json(value),
                Some(scalar::Kind::NumberValue(value)) => self.double(value),
                Some(scalar::Kind::StringValue(text)) => self.json(text),
                _ => Err(Malformed),
            },
            Kind::Enum(_) => self.string(spelling(field, value).unwrap_or_default().as_bytes()),
            Kind::Message(message) => self.object(message, value.bytes()),
        }
    }

    fn double(&mut self, value: f64) -> Result {
        self.json(Number(value))
    }

    fn key(&mut self, name: &[u8]) -> Result {
        self.separate();
        self.string(name)?;
        self.out.push(b':');
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Result {
        // With no early exit, the compiler tests many bytes at a time.
        let is_plain = |byte: &u8| (b' '..0x80).contains(byte) & (*byte != b'"') & (*byte != b'\\');
        if !text.iter().fold(true, |all, byte| all & is_plain(byte)) {
            return self.json(str::from_utf8(text).map_err(|_| Malformed)?);
        }
        self.out.push(b'"');
        self.out.extend_from_slice(text);
        self.out.push(b'"');
        Ok(())
    }

    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    fn json(&mut self, value: impl Serialize) -> Result {
        serde_json::to_writer(&mut self.out, &value).map_err(|_| Malformed)
    }
}

fn spelling<'a>(field: &'a Field, value: Raw<'_>) -> Option<&'a str> {
    let Kind::Enum(values) = &field.kind else {
        return None;
    };
    values
        .iter()
        .find(|known| i64::from(known.number) == value.number().cast_signed())
        .map(|known| &*known.spelling)
}

/// An enum's zero is left out, and so is a value that a newer service knows and this gateway does not.
fn can_be_spelled(field: &Field, value: Raw<'_>) -> bool {
    !matches!(field.kind, Kind::Enum(_)) || spelling(field, value).is_some()
}
