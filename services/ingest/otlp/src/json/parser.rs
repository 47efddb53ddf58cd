//! Parses messages and lists of them, counting each against the export's limits.

use std::{cell::Cell, fmt, marker::PhantomData};

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::{
    JsonError,
    scalars::{HexId, Number, Text},
};
use crate::{MAX_PARTS, MAX_RECORDS};

/// A protobuf message that is read from a JSON object.
pub trait Message: Default {
    /// Whether it counts toward [`MAX_RECORDS`].
    const IS_RECORD: bool = false;

    /// Reads the value of the field with this name, or skips it.
    fn read<'de, A: MapAccess<'de>>(&mut self, name: &str, field: Field<A>) -> Done<'de, A>;

    /// Whether a list keeps the message once it has been checked.
    fn is_wanted(&self) -> bool {
        true
    }
}

pub type Done<'de, A> = Result<(), <A as MapAccess<'de>>::Error>;

pub fn parse<M: Message>(body: &[u8]) -> Result<M, JsonError> {
    let tally = Tally::default();
    let mut json = serde_json::Deserializer::from_slice(body);
    let message = One::new(&tally).deserialize(&mut json);
    let whole = message.and_then(|message| json.end().map(|()| message));
    whole.map_err(|error| tally.excess().unwrap_or_else(|| malformed(&error)))
}

/// Serde's own messages quote the value that they refuse, so only the position is passed on.
fn malformed(error: &serde_json::Error) -> JsonError {
    let problem = match error.classify() {
        Category::Data => "has a value of the wrong type or form for OTLP",
        Category::Eof => "ends before its JSON is complete",
        Category::Syntax | Category::Io => "is not valid JSON",
    };
    let line = error.line();
    let column = error.column();
    JsonError::Malformed(format!(
        "The body {problem}, at line {line}, column {column}."
    ))
}

#[derive(Default)]
struct Tally {
    records: Cell<usize>,
    parts: Cell<usize>,
}

impl Tally {
    fn excess(&self) -> Option<JsonError> {
        let (limit, what) = if self.records.get() > MAX_RECORDS {
            (MAX_RECORDS, "records")
        } else if self.parts.get() > MAX_PARTS {
            (MAX_PARTS, "records, attributes and other parts")
        } else {
            return None;
        };
        let message = format!("The export has more than {limit} {what}. Send smaller batches.");
        Some(JsonError::TooLarge(message))
    }
}

/// The value of one field, which is yet to be read. `null` stands for the field's default.
pub struct Field<'a, A> {
    map: &'a mut A,
    tally: &'a Tally,
}

impl<'de, A: MapAccess<'de>> Field<'_, A> {
    pub fn scalar<T: serde::Deserialize<'de>>(self) -> Result<Option<T>, A::Error> {
        self.map.next_value()
    }

    pub fn text(self, target: &mut String) -> Done<'de, A> {
        *target = self.scalar()?.map(Text::into_string).unwrap_or_default();
        Ok(())
    }

    pub fn id(self, target: &mut Vec<u8>) -> Done<'de, A> {
        *target = self.scalar()?.map(|HexId(id)| id).unwrap_or_default();
        Ok(())
    }

    pub fn time(self, target: &mut u64) -> Done<'de, A> {
        *target = self.scalar()?.map_or(Ok(0), Number::time)?;
        Ok(())
    }

    pub fn variant<T: Into<i32>>(
        self,
        target: &mut i32,
        by_name: fn(&str) -> Option<T>,
    ) -> Done<'de, A> {
        if let Some(number) = self.scalar::<Number>()? {
            *target = number.variant(by_name)?;
        }
        Ok(())
    }

    pub fn message<M: Message>(self, target: &mut Option<M>) -> Done<'de, A> {
        *target = self.map.next_value_seed(Nullable(One::new(self.tally)))?;
        Ok(())
    }

    pub fn list<M: Message>(self, target: &mut Vec<M>) -> Done<'de, A> {
        let list = Nullable(List(One::new(self.tally)));
        *target = self.map.next_value_seed(list)?.unwrap_or_default();
        Ok(())
    }

    pub fn skip(self) -> Done<'de, A> {
        self.map.next_value::<IgnoredAny>().map(drop)
    }
}

struct One<'a, M> {
    tally: &'a Tally,
    message: PhantomData<M>,
}

impl<'a, M> One<'a, M> {
    fn new(tally: &'a Tally) -> Self {
        let message = PhantomData;
        One { tally, message }
    }
}

impl<'de, M: Message> DeserializeSeed<'de> for One<'_, M> {
    type Value = M;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<M, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de, M: Message> Visitor<'de> for One<'_, M> {
    type Value = M;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<M, A::Error> {
        let tally = self.tally;
        tally.parts.update(|parts| parts + 1);
        if M::IS_RECORD {
            tally.records.update(|records| records + 1);
        }
        if let Some(excess) = tally.excess() {
            return Err(A::Error::custom(excess));
        }

        let mut message = M::default();
        while let Some(Text(name)) = map.next_key()? {
            let map = &mut map;
            message.read(&name, Field { map, tally })?;
        }
        Ok(message)
    }
}

struct List<'a, M>(One<'a, M>);

impl<'de, M: Message> DeserializeSeed<'de> for List<'_, M> {
    type Value = Vec<M>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Vec<M>, D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de, M: Message> Visitor<'de> for List<'_, M> {
    type Value = Vec<M>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<M>, A::Error> {
        let mut messages = Vec::new();
        while let Some(message) = items.next_element_seed(One::<M>::new(self.0.tally))? {
            if message.is_wanted() {
                messages.push(message);
            }
        }
        // A list of one would otherwise hold room for four.
        messages.shrink_to_fit();
        Ok(messages)
    }
}

struct Nullable<S>(S);

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Nullable<S> {
    type Value = Option<S::Value>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_option(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Nullable<S> {
    type Value = Option<S::Value>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value or null")
    }

    fn visit_none<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        self.0.deserialize(json).map(Some)
    }
}
