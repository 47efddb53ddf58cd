//! From protobuf's wire format to JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::SecondsFormat;
use muster_proto::{
    contract::{Field, Kind, Message, Shape},
    scalar,
    time::{Timestamp, datetime},
    wire::{self, Malformed, Raw},
};
use prost::Message as _;
use serde::Serialize;

type Result<T = ()> = std::result::Result<T, Malformed>;

pub fn from_wire(message: &Message, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut writer = Writer(Vec::with_capacity(bytes.len() * 2));
    writer.object(message, bytes)?;
    Ok(writer.0)
}

struct Writer(Vec<u8>);

impl Writer {
    fn object(&mut self, message: &Message, bytes: &[u8]) -> Result {
        self.0.push(b'{');
        self.members(message, bytes)?;
        self.0.push(b'}');
        Ok(())
    }

    fn members(&mut self, message: &Message, bytes: &[u8]) -> Result {
        let found = wire::fields(bytes).collect::<Result<Vec<_>>>()?;
        for field in &message.fields {
            let mut values = found.iter().filter(|(number, _)| *number == field.number).map(|(_, value)| *value);
            match (field.shape, field.inlined()) {
                (Shape::List | Shape::Map, _) => {
                    self.key(&field.name)?;
                    self.collection(field, values)?;
                }
                (_, Some(inner)) => values.try_for_each(|value| self.members(inner, value.bytes()))?,
                (shape, None) => {
                    let value = values.next_back().or((shape == Shape::Plain).then_some(Raw::Number(0)));
                    if let Some(value) = value.filter(|value| can_be_spelled(field, *value)) {
                        self.key(&field.name)?;
                        self.value(field, value)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn collection<'a>(&mut self, field: &Field, values: impl Iterator<Item = Raw<'a>>) -> Result {
        let is_map = field.shape == Shape::Map;
        self.0.push(if is_map { b'{' } else { b'[' });
        for value in values {
            if is_map {
                let entry = wire::fields(value.bytes()).collect::<Result<Vec<_>>>()?;
                let part =
                    |wanted| entry.iter().rfind(|(number, _)| *number == wanted).map_or(Raw::Number(0), |part| part.1);
                self.key(text(part(1))?)?;
                self.value(field, part(2))?;
            } else {
                self.separate();
                self.value(field, value)?;
            }
        }
        self.0.push(if is_map { b'}' } else { b']' });
        Ok(())
    }

    fn value(&mut self, field: &Field, value: Raw<'_>) -> Result {
        match &field.kind {
            Kind::Bool => self.json(value.number() != 0),
            Kind::Int32 | Kind::Int64 => self.json(value.number().cast_signed()),
            Kind::Double => self.double(f64::from_bits(value.number())),
            Kind::Text => self.json(text(value)?),
            Kind::Bytes => self.json(BASE64_STANDARD.encode(value.bytes())),
            Kind::Time => {
                let time = datetime(Timestamp::decode(value.bytes()).map_err(|_| Malformed)?);
                self.json(time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
            }
            Kind::Scalar => match scalar::Value::decode(value.bytes()).map_err(|_| Malformed)?.kind {
                Some(scalar::Kind::BoolValue(value)) => self.json(value),
                Some(scalar::Kind::NumberValue(value)) => self.double(value),
                Some(scalar::Kind::StringValue(text)) => self.json(text),
                _ => Err(Malformed),
            },
            Kind::Enum(_) => self.json(spelling(field, value)),
            Kind::Message(message) => self.object(message, value.bytes()),
        }
    }

    fn double(&mut self, value: f64) -> Result {
        if value.fract() == 0.0 && value.abs() < 1e15 { self.json(value as i64) } else { self.json(value) }
    }

    fn key(&mut self, name: &str) -> Result {
        self.separate();
        self.json(name)?;
        self.0.push(b':');
        Ok(())
    }

    fn separate(&mut self) {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
    }

    fn json(&mut self, value: impl Serialize) -> Result {
        serde_json::to_writer(&mut self.0, &value).map_err(|_| Malformed)
    }
}

fn text(value: Raw<'_>) -> Result<&str> {
    str::from_utf8(value.bytes()).map_err(|_| Malformed)
}

fn spelling<'a>(field: &'a Field, value: Raw<'_>) -> Option<&'a str> {
    let Kind::Enum(values) = &field.kind else { return None };
    values.iter().find(|known| i64::from(known.number) == value.number().cast_signed()).map(|known| &*known.spelling)
}

/// An enum's zero is left out, and so is a value that a newer service knows and this gateway does not.
fn can_be_spelled(field: &Field, value: Raw<'_>) -> bool {
    !matches!(field.kind, Kind::Enum(_)) || spelling(field, value).is_some()
}
