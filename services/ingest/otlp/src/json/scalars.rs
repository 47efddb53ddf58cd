//! The JSON forms of protobuf's scalars.

use std::{borrow::Cow, fmt};

use serde::de::{Deserialize, Deserializer, Error, Visitor};

/// A string. JavaScript's clients may cut one in the middle of a surrogate pair, which is no reason
/// to refuse their export, so it is read as bytes and mended.
pub struct Text<'de>(pub Cow<'de, str>);

impl Text<'_> {
    pub fn into_string(self) -> String {
        self.0.into_owned()
    }
}

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(TextVisitor).map(Text)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Cow<'de, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E: Error>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(mend(bytes))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(mend(bytes).into_owned().into())
    }
}

/// The strict check is tried first because it is much the faster.
fn mend(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The id of a trace or span, in hex.
pub struct HexId(pub Vec<u8>);

impl<'de> Deserialize<'de> for HexId {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let Text(digits) = Text::deserialize(json)?;
        hex::decode(&*digits).map(HexId).map_err(D::Error::custom)
    }
}

/// A number in any of the forms that it may have, or the name of an enum's value.
pub enum Number {
    Integer(i128),
    Double(f64),
    Name(String),
}

impl Number {
    pub fn time<E: Error>(self) -> Result<u64, E> {
        u64::try_from(self.integer()?).map_err(E::custom)
    }

    /// JavaScript's clients send any whole number as an integer, so one may not fit.
    pub fn saturated<E: Error>(self) -> Result<i64, E> {
        Ok(self.integer()?.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    pub fn double<E: Error>(self) -> Result<f64, E> {
        match self {
            Number::Integer(integer) => Ok(integer as f64),
            Number::Double(double) => Ok(double),
            Number::Name(_) => Err(E::custom("not a number")),
        }
    }

    /// An enum's value. A name that is unknown here stands for the default.
    pub fn variant<T: Into<i32>, E: Error>(self, by_name: fn(&str) -> Option<T>) -> Result<i32, E> {
        match self {
            Number::Name(name) => Ok(by_name(&name).map_or(0, Into::into)),
            number => i32::try_from(number.integer()?).map_err(E::custom),
        }
    }

    fn integer<E: Error>(self) -> Result<i128, E> {
        match self {
            Number::Integer(integer) => Ok(integer),
            Number::Double(double) if double.fract() == 0.0 => Ok(double as i128),
            _ => Err(E::custom("not an integer")),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number or a string")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Number, E> {
        Ok(Number::Integer(number.into()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Number, E> {
        Ok(Number::Integer(number.into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Number, E> {
        Ok(Number::Double(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Number, E> {
        let integer = text.parse().map(Number::Integer);
        let number = integer.or_else(|_| text.parse().map(Number::Double));
        Ok(number.unwrap_or_else(|_| Number::Name(text.to_owned())))
    }
}
