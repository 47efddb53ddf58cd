//! Reads encoded messages by their descriptors, without decoding them into structs.

use prost::encoding::decode_varint;

use crate::contract::{Kind, Message, Shape};

/// One field's value on the wire.
#[derive(Clone, Copy)]
pub enum Raw<'a> {
    /// A varint, or the bits of a fixed-width number.
    Number(u64),
    Bytes(&'a [u8]),
}

/// A value of the other form reads as empty or 0, so `Number(0)` is every type's default.
impl<'a> Raw<'a> {
    pub fn number(self) -> u64 {
        if let Raw::Number(number) = self {
            number
        } else {
            0
        }
    }

    pub fn bytes(self) -> &'a [u8] {
        if let Raw::Bytes(bytes) = self {
            bytes
        } else {
            &[]
        }
    }
}

#[derive(Debug)]
pub struct Malformed;

/// The numbered fields of an encoded message, in order. It ends after the first error.
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = Result<(u32, Raw<'_>), Malformed>> {
    std::iter::from_fn(move || {
        let field = (!bytes.is_empty()).then(|| next_field(&mut bytes).ok_or(Malformed))?;
        if field.is_err() {
            bytes = &[];
        }
        Some(field)
    })
}

fn next_field<'a>(bytes: &mut &'a [u8]) -> Option<(u32, Raw<'a>)> {
    let key = decode_varint(bytes).ok()?;
    let value = match key & 7 {
        0 => Raw::Number(decode_varint(bytes).ok()?),
        1 => Raw::Number(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)),
        2 => {
            let len = usize::try_from(decode_varint(bytes).ok()?).ok()?;
            Raw::Bytes(bytes.split_off(..len)?)
        }
        5 => Raw::Number(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?).into()),
        _ => return None,
    };
    Some((u32::try_from(key >> 3).ok()?, value))
}

/// Roughly the memory that a message takes once it is decoded. Two bytes on the wire can become a struct of a
/// kilobyte, so a limit on the encoded size alone does not bound it.
pub fn decoded_size(message: &Message, bytes: &[u8]) -> Result<usize, Malformed> {
    let mut size = 0;
    for entry in fields(bytes) {
        let (number, Raw::Bytes(bytes)) = entry? else {
            continue;
        };
        let Some(field) = message.fields.iter().find(|field| field.number == number) else {
            continue;
        };
        size += match (&field.kind, field.shape) {
            (_, Shape::Map) => 96 + bytes.len(),
            // It can hold a list of values, which is refused only after it was decoded.
            (Kind::Scalar, _) => 32 * bytes.len(),
            (Kind::Message(inner), Shape::List) => struct_size(inner) + decoded_size(inner, bytes)?,
            (Kind::Message(inner), _) => decoded_size(inner, bytes)?,
            _ => 24 + bytes.len(),
        };
    }
    Ok(size)
}

fn struct_size(message: &Message) -> usize {
    let sizes = message
        .fields
        .iter()
        .map(|field| match (&field.kind, field.shape) {
            (Kind::Message(inner), Shape::Optional) => struct_size(inner),
            (Kind::Text | Kind::Bytes, _) | (_, Shape::List | Shape::Map) => 24,
            _ => 8,
        });
    sizes.sum()
}
