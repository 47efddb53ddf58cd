//! From JSON to protobuf's wire format.

use std::{cell::Cell, collections::HashSet, ptr};

use muster_proto::{
    contract::{Field, Kind, Message, Shape},
    faults::{Faults, Path},
};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    names,
    scalars::{self, length_delimited},
    syntax::{self, Entry, Node},
};

/// Encodes what can be encoded of a request, and lists what cannot. `params` are further fields, given as text.
pub fn to_wire(message: &Message, params: &[(String, String)], body: &str) -> (Vec<u8>, Faults) {
    let params: Vec<_> = params
        .iter()
        .filter_map(|(name, value)| Some((name, to_raw_value(value).ok()?)))
        .collect();
    let (mut encoder, mut out) = (
        Encoder {
            faults: Faults::default(),
        },
        Vec::with_capacity(body.len()),
    );
    let body = if body.trim().is_empty() { "{}" } else { body };
    let parsed = syntax::parse(body, |root| {
        encoder.with_entries(root, &Path::Root, |encoder, sent| {
            // A body may repeat what the URL says.
            let echoed = |(name, value): &Entry<'_>| {
                sent.iter()
                    .any(|entry| entry.0 == *name && entry.1.get() == value.get())
            };
            let params = params
                .iter()
                .map(|(name, value)| (name.as_str().into(), &**value));
            let params: Vec<_> = params.filter(|param| !echoed(param)).collect();
            encoder.object(message, [params, sent].concat(), &Path::Root, &mut out);
        });
    });
    if let Err(problem) = parsed {
        encoder.faults.add("", problem);
    }
    (out, encoder.faults)
}

struct Encoder {
    faults: Faults,
}

impl Encoder {
    fn object(
        &mut self,
        message: &Message,
        entries: Vec<Entry<'_>>,
        at: &Path<'_>,
        out: &mut Vec<u8>,
    ) {
        let fields = message.json_fields();
        let mut given: Vec<(&Field, &RawValue)> = Vec::with_capacity(fields.len());
        let listed = Cell::new(false);
        for (name, value) in entries {
            let exact = fields.iter().find(|field| field.name == name);
            match exact.or_else(|| fields.iter().find(|field| names::same(&name, &field.name))) {
                Some(field) if given.iter().any(|(earlier, _)| ptr::eq(*earlier, *field)) => {
                    self.faults.add(at.field(&field.name), "is given twice");
                }
                Some(field) => given.push((field, value)),
                None => self.faults.add(
                    at.field(&name),
                    UnknownField {
                        name: &name,
                        fields: &fields,
                        listed: &listed,
                    },
                ),
            }
        }
        self.fields(message, &given, at, out);
    }

    fn fields(
        &mut self,
        message: &Message,
        given: &[(&Field, &RawValue)],
        at: &Path<'_>,
        out: &mut Vec<u8>,
    ) {
        for field in &message.fields {
            if let Some(inner) = field.inlined() {
                nested(field.number, out, |out| self.fields(inner, given, at, out));
            } else if let Some((_, value)) = given.iter().find(|(named, _)| ptr::eq(*named, field))
            {
                self.field(field, Node::open(value), &at.field(&field.name), out);
            }
        }
    }

    fn field(&mut self, field: &Field, node: Node<'_>, at: &Path<'_>, out: &mut Vec<u8>) {
        match field.shape {
            _ if matches!(node, Node::Null) => {}
            Shape::Plain | Shape::Optional => self.value(field, field.number, node, at, out),
            Shape::List => self.decoded(node, at, |encoder, node| match node {
                Node::List(elements) => encoder.list(field, &elements, at, out),
                other => encoder
                    .faults
                    .add(at, format_args!("must be a list, not {}", other.describe())),
            }),
            Shape::Map => self.with_entries(node, at, |encoder, entries| {
                encoder.map(field, entries, at, out)
            }),
        }
    }

    fn list(&mut self, field: &Field, elements: &[&RawValue], at: &Path<'_>, out: &mut Vec<u8>) {
        for (index, element) in elements.iter().enumerate() {
            let before = out.len();
            self.value(
                field,
                field.number,
                Node::open(element),
                &at.index(index),
                out,
            );
            // An empty stand-in for a faulty element keeps the service's indices the same as ours.
            if out.len() == before {
                length_delimited(field.number, &[], out);
            }
        }
    }

    fn map(&mut self, field: &Field, entries: Vec<Entry<'_>>, at: &Path<'_>, out: &mut Vec<u8>) {
        let mut seen = HashSet::new();
        for (key, value) in &entries {
            match Node::open(value) {
                _ if !seen.insert(key) => self.faults.add(at.field(key), "is given twice"),
                Node::Null => {}
                node => nested(field.number, out, |out| {
                    length_delimited(1, key.as_bytes(), out);
                    self.value(field, 2, node, &at.field(key), out);
                }),
            }
        }
    }

    fn value(
        &mut self,
        field: &Field,
        number: u32,
        node: Node<'_>,
        at: &Path<'_>,
        out: &mut Vec<u8>,
    ) {
        let Kind::Message(message) = &field.kind else {
            if let Err(problem) = scalars::write(field, number, &node, out) {
                self.faults.add(at, problem);
            }
            return;
        };
        let bare = !matches!(node, Node::Object(_) | Node::Null) && encoded_json(&node).is_none();
        nested(number, out, |out| {
            match message.wrapped().or(message.shorthand().filter(|_| bare)) {
                Some(inner) => self.field(inner, node, at, out),
                None => self.with_entries(node, at, |encoder, entries| {
                    encoder.object(message, entries, at, out)
                }),
            }
        });
    }

    fn with_entries(
        &mut self,
        node: Node<'_>,
        at: &Path<'_>,
        read: impl FnOnce(&mut Self, Vec<Entry<'_>>),
    ) {
        self.decoded(node, at, |encoder, node| match node {
            Node::Object(entries) => read(encoder, entries),
            other => encoder.faults.add(
                at,
                format_args!("must be an object, not {}", other.describe()),
            ),
        });
    }

    /// Where an object or a list is expected, decodes one that was sent as a string.
    fn decoded(&mut self, node: Node<'_>, at: &Path<'_>, read: impl FnOnce(&mut Self, Node<'_>)) {
        let Some(text) = encoded_json(&node) else {
            return read(self, node);
        };
        if let Err(problem) = syntax::parse(text, |inner| read(self, inner)) {
            self.faults
                .add(at, format_args!("is a string that {problem}"));
        }
    }
}

fn encoded_json<'a>(node: &'a Node<'_>) -> Option<&'a str> {
    match node {
        Node::Text(text) if text.trim_start().starts_with(['{', '[']) => Some(text),
        _ => None,
    }
}

fn nested(number: u32, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let mut inner = Vec::with_capacity(256);
    write(&mut inner);
    length_delimited(number, &inner, out);
}

/// Looks for the nearest name only if the fault is shown: a request can hold a million unknown fields.
struct UnknownField<'a> {
    name: &'a str,
    fields: &'a [&'a Field],
    /// The object's fields were listed by an earlier fault, and the room is better spent on other faults.
    listed: &'a Cell<bool>,
}

impl std::fmt::Display for UnknownField<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let known: Vec<_> = self
            .fields
            .iter()
            .map(|field| field.name.as_str())
            .collect();
        match names::nearest(self.name, known.iter().copied()) {
            Some(nearest) => write!(f, "is not a known field; did you mean {nearest}?"),
            None if known.is_empty() => write!(f, "is not a known field; this request has none"),
            None if self.listed.replace(true) => write!(f, "is not a known field"),
            None => write!(f, "is not a known field; those are {}", known.join(", ")),
        }
    }
}
