//! From JSON to protobuf's wire format.

use std::{cell::Cell, collections::HashSet, fmt, mem, ptr};

use muster_proto::{
    contract::{Field, Kind, Message, Shape},
    faults::{Faults, Path},
};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    map_entry, names,
    scalars::{self, write_bytes},
    syntax::{self, Entry, Node},
};

/// Enough for most nested messages to be encoded without growing their buffer.
const NESTED_CAPACITY: usize = 256;

/// A list or a map that is this far past its limit is refused here, without being encoded.
const MAX_EXCESS_ENTRIES: usize = 100;

/// Encodes what can be encoded of a request, and lists what cannot.
///
/// `params` are further fields, given as text by the URL.
pub fn to_wire(message: &Message, params: &[(String, String)], body: &str) -> (Vec<u8>, Faults) {
    let params: Vec<UrlParam<'_>> = params
        .iter()
        .filter_map(|(name, text)| UrlParam::new(name, text))
        .collect();
    let mut encoder = Encoder {
        out: Vec::with_capacity(body.len()),
        faults: Faults::default(),
    };

    let body = if body.trim().is_empty() { "{}" } else { body };
    if let Err(problem) = syntax::parse(body, |root| encoder.request(message, &params, root)) {
        encoder.faults.add("", problem);
    }
    (encoder.out, encoder.faults)
}

/// A field that the URL gives, as a JSON string.
struct UrlParam<'a> {
    name: &'a str,
    json: Box<RawValue>,
}

impl<'a> UrlParam<'a> {
    fn new(name: &'a str, text: &str) -> Option<Self> {
        let json = to_raw_value(text).ok()?;
        Some(UrlParam { name, json })
    }

    fn is_repeated_by(&self, entry: &Entry<'_>) -> bool {
        entry.key == self.name && entry.value.get() == self.json.get()
    }

    fn as_entry(&self) -> Entry<'_> {
        Entry {
            key: self.name.into(),
            value: &self.json,
        }
    }
}

/// An entry of an object, with the field that its key names.
struct GivenField<'a> {
    field: &'a Field,
    value: &'a RawValue,
}

/// Fields are compared by address, because those of inline messages can share a number.
fn value_of<'a>(field: &Field, given: &[GivenField<'a>]) -> Option<&'a RawValue> {
    let found = given.iter().find(|given| ptr::eq(given.field, field))?;
    Some(found.value)
}

/// Walks a JSON value and a descriptor together. In each method, `at` is the value's path.
struct Encoder {
    /// The encoding so far of the innermost message.
    out: Vec<u8>,
    faults: Faults,
}

impl Encoder {
    fn request(&mut self, message: &Message, params: &[UrlParam<'_>], body: Node<'_>) {
        self.expect_object(body, &Path::Root, |encoder, in_body| {
            let mut entries = Vec::with_capacity(params.len() + in_body.len());
            for param in params {
                // A body may repeat what the URL says.
                if !in_body.iter().any(|entry| param.is_repeated_by(entry)) {
                    entries.push(param.as_entry());
                }
            }
            entries.extend(in_body);

            encoder.object(message, &entries, &Path::Root);
        });
    }

    fn object(&mut self, message: &Message, entries: &[Entry<'_>], at: &Path<'_>) {
        let given = self.match_fields(message, entries, at);
        self.fields(message, &given, at);
    }

    /// Finds the field that each entry names. An unknown or a repeated name is a fault.
    fn match_fields<'a>(
        &mut self,
        message: &'a Message,
        entries: &[Entry<'a>],
        at: &Path<'_>,
    ) -> Vec<GivenField<'a>> {
        let known = message.json_fields();
        let known_are_listed = Cell::new(false);
        let mut given = Vec::with_capacity(known.len());

        for Entry { key, value } in entries {
            match find_field(&known, key) {
                Some(field) if value_of(field, &given).is_some() => {
                    self.faults.add(at.field(&field.name), "is given twice");
                }
                Some(field) => given.push(GivenField { field, value }),
                None => {
                    let problem = UnknownField {
                        name: key,
                        known: &known,
                        known_are_listed: &known_are_listed,
                    };
                    self.faults.add(at.field(key), problem);
                }
            }
        }
        given
    }

    /// Writes the given fields in the message's order, each within its inline message if it has
    /// one.
    fn fields(&mut self, message: &Message, given: &[GivenField<'_>], at: &Path<'_>) {
        for field in &message.fields {
            if let Some(inline) = field.inlined() {
                self.nested(field.number, |encoder| encoder.fields(inline, given, at));
            } else if let Some(value) = value_of(field, given) {
                self.field(field, Node::open(value), &at.field(&field.name));
            }
        }
    }

    fn field(&mut self, field: &Field, node: Node<'_>, at: &Path<'_>) {
        if matches!(node, Node::Null) {
            return;
        }

        match field.shape {
            Shape::Plain | Shape::Optional => self.value(field, field.number, node, at),
            Shape::List => self.expect_list(node, at, |encoder, elements| {
                encoder.list(field, &elements, at);
            }),
            Shape::Map => self.expect_object(node, at, |encoder, entries| {
                encoder.map(field, &entries, at);
            }),
        }
    }

    fn list(&mut self, field: &Field, elements: &[&RawValue], at: &Path<'_>) {
        if self.refuses_length(field, elements.len(), at) {
            return;
        }

        for (index, element) in elements.iter().enumerate() {
            let len_before = self.out.len();
            self.value(field, field.number, Node::open(element), &at.index(index));

            // An empty stand-in for a faulty element keeps the service's indices the same as ours.
            if self.out.len() == len_before {
                write_bytes(field.number, &[], &mut self.out);
            }
        }
    }

    fn map(&mut self, field: &Field, entries: &[Entry<'_>], at: &Path<'_>) {
        if self.refuses_length(field, entries.len(), at) {
            return;
        }

        let mut seen = HashSet::new();
        for Entry { key, value } in entries {
            if !seen.insert(key) {
                self.faults.add(at.field(key), "is given twice");
                continue;
            }

            let node = Node::open(value);
            if matches!(node, Node::Null) {
                continue;
            }

            self.nested(field.number, |encoder| {
                write_bytes(map_entry::KEY_TAG, key.as_bytes(), &mut encoder.out);
                encoder.value(field, map_entry::VALUE_TAG, node, &at.field(key));
            });
        }
    }

    fn refuses_length(&mut self, field: &Field, len: usize, at: &Path<'_>) -> bool {
        let Some(max) = field.limits.max_items else {
            return false;
        };

        let is_far_too_long = len > max as usize + MAX_EXCESS_ENTRIES;
        if is_far_too_long {
            let problem = format_args!("must have at most {max} entries, not {len}");
            self.faults.add(at, problem);
        }
        is_far_too_long
    }

    /// Writes one value of the field's kind, under the field number `tag`.
    fn value(&mut self, field: &Field, tag: u32, node: Node<'_>, at: &Path<'_>) {
        if let Kind::Message(message) = &field.kind {
            self.nested(tag, |encoder| encoder.message(message, node, at));
        } else if let Err(problem) = scalars::write(field, tag, &node, &mut self.out) {
            self.faults.add(at, problem);
        }
    }

    /// Writes a message from an object, or from a value that stands for one of its fields.
    fn message(&mut self, message: &Message, node: Node<'_>, at: &Path<'_>) {
        if let Some(field) = message.wrapped() {
            self.field(field, node, at);
        } else if is_bare_value(&node)
            && let Some(field) = message.shorthand()
        {
            self.field(field, node, at);
        } else {
            self.expect_object(node, at, |encoder, entries| {
                encoder.object(message, &entries, at);
            });
        }
    }

    /// Writes what `write` encodes as a message under `tag`. It needs a buffer of its own, because
    /// its length goes in front of it.
    fn nested(&mut self, tag: u32, write: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.out, Vec::with_capacity(NESTED_CAPACITY));
        write(self);
        let inner = mem::replace(&mut self.out, outer);
        write_bytes(tag, &inner, &mut self.out);
    }

    fn expect_object(
        &mut self,
        node: Node<'_>,
        at: &Path<'_>,
        read: impl FnOnce(&mut Self, Vec<Entry<'_>>),
    ) {
        self.unquote(node, at, |encoder, node| match node {
            Node::Object(entries) => read(encoder, entries),
            other => encoder.wrong_type("an object", &other, at),
        });
    }

    fn expect_list(
        &mut self,
        node: Node<'_>,
        at: &Path<'_>,
        read: impl FnOnce(&mut Self, Vec<&RawValue>),
    ) {
        self.unquote(node, at, |encoder, node| match node {
            Node::List(elements) => read(encoder, elements),
            other => encoder.wrong_type("a list", &other, at),
        });
    }

    /// Passes a node to `read`. If it is an object or a list that was sent as a string, parses it
    /// first.
    fn unquote(&mut self, node: Node<'_>, at: &Path<'_>, read: impl FnOnce(&mut Self, Node<'_>)) {
        let Some(json) = quoted_json(&node) else {
            return read(self, node);
        };

        if let Err(problem) = syntax::parse(json, |inner| read(self, inner)) {
            self.faults
                .add(at, format_args!("is a string that {problem}"));
        }
    }

    fn wrong_type(&mut self, expected: &str, node: &Node<'_>, at: &Path<'_>) {
        let found = node.describe();
        self.faults
            .add(at, format_args!("must be {expected}, not {found}"));
    }
}

/// The field with exactly this name, or else with a loose spelling of it.
fn find_field<'a>(fields: &[&'a Field], name: &str) -> Option<&'a Field> {
    let exact = fields.iter().find(|field| field.name == name);
    let loose = || fields.iter().find(|field| names::same(name, &field.name));
    exact.or_else(loose).copied()
}

/// The text of a string that seems to hold an object or a list.
fn quoted_json<'a>(node: &'a Node<'_>) -> Option<&'a str> {
    match node {
        Node::Text(text) if text.trim_start().starts_with(['{', '[']) => Some(text),
        _ => None,
    }
}

/// Whether a value can be a message's shorthand, as `15` is for `{"value": 15}`.
fn is_bare_value(node: &Node<'_>) -> bool {
    !matches!(node, Node::Object(_) | Node::Null) && quoted_json(node).is_none()
}

/// The problem with an unknown field. It looks for the nearest name only if it is shown, because a
/// request can hold a million unknown fields.
struct UnknownField<'a> {
    name: &'a str,
    known: &'a [&'a Field],
    /// Whether an earlier fault has listed this object's fields. The room is then better spent on
    /// other faults.
    known_are_listed: &'a Cell<bool>,
}

impl fmt::Display for UnknownField<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("is not a known field")?;

        let known: Vec<&str> = self.known.iter().map(|field| &*field.name).collect();
        if let Some(nearest) = names::nearest(self.name, known.iter().copied()) {
            write!(f, "; did you mean {nearest}?")?;
        } else if known.is_empty() {
            f.write_str("; this request has none")?;
        } else if !self.known_are_listed.get() {
            self.known_are_listed.set(true);
            write!(f, "; those are {}", known.join(", "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
