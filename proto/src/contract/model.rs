//! The types that describe methods, messages and fields.

use std::sync::Arc;

use crate::{options::v1::MethodRules, validate::Limits};

/// The most that an encoded request may take, unless its method is marked as large.
const MAX_REQUEST_BYTES: usize = 256 * 1024;
/// The most that an encoded request to a method that is marked as large may take.
pub const MAX_LARGE_REQUEST_BYTES: usize = 16 * 1024 * 1024;
/// The most that a claim's git bundle may take.
pub const MAX_BUNDLE_BYTES: usize = 16 * 1024 * 1024;
/// The most that a request with a bundle may take, which leaves room for base64.
const MAX_BUNDLE_REQUEST_BYTES: usize = 22 * 1024 * 1024;

/// One RPC.
pub struct Method {
    /// The gRPC path, such as `/muster.rules.v1.RulesService/Evaluate`.
    pub path: String,
    pub name: String,
    /// The proto package, which names the service that serves it.
    pub package: String,
    pub description: String,
    pub rules: MethodRules,
    pub input: Arc<Message>,
    pub output: Arc<Message>,
}

impl Method {
    /// The HTTP method, and the path under `/api/v1`.
    pub fn route(&self) -> Option<(&str, &str)> {
        self.rules.route.split_once(' ')
    }

    pub fn max_request_bytes(&self) -> usize {
        if self.rules.large {
            MAX_LARGE_REQUEST_BYTES
        } else if self.rules.carries_bundle {
            MAX_BUNDLE_REQUEST_BYTES
        } else {
            MAX_REQUEST_BYTES
        }
    }
}

pub struct Message {
    pub name: String,
    pub description: String,
    pub fields: Vec<Field>,
    /// The name of the shorthand field, or empty if there is none.
    pub(super) shorthand: String,
}

impl Message {
    /// The field whose bare value may stand for the whole message in JSON input.
    pub fn shorthand(&self) -> Option<&Field> {
        self.fields
            .iter()
            .find(|field| field.name == self.shorthand)
    }

    /// The field that always stands for the whole message in JSON.
    pub fn wrapped(&self) -> Option<&Field> {
        self.fields
            .first()
            .filter(|field| field.inline && field.inlined().is_none())
    }

    /// The fields as JSON shows them, with those of inline messages in their parent's place.
    pub fn json_fields(&self) -> Vec<&Field> {
        let mut fields = Vec::with_capacity(self.fields.len());
        for field in &self.fields {
            match field.inlined() {
                Some(inner) => fields.extend(inner.json_fields()),
                None => fields.push(field),
            }
        }
        fields
    }
}

pub struct Field {
    /// The name as JSON spells it.
    pub name: String,
    pub number: u32,
    pub description: String,
    /// On a map, the kind of its values. Keys are always text.
    pub kind: Kind,
    pub shape: Shape,
    pub limits: Limits,
    /// Whether JSON leaves out this level, and shows the value in its place.
    pub(super) inline: bool,
}

impl Field {
    /// The message whose fields stand in this field's place in JSON.
    pub fn inlined(&self) -> Option<&Message> {
        match (&self.kind, self.shape) {
            (Kind::Message(message), Shape::Optional) if self.inline => Some(message),
            _ => None,
        }
    }
}

/// How many values a field holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Absent on the wire means the default value.
    Plain,
    /// Absent on the wire means absent.
    Optional,
    List,
    Map,
}

/// The type of a field's values.
pub enum Kind {
    Bool,
    Int32,
    Int64,
    Double,
    Text,
    Bytes,
    Time,
    /// A boolean, a number or a text.
    Scalar,
    /// The real values only: an enum's zero means absent.
    Enum(Vec<EnumValue>),
    Message(Arc<Message>),
}

pub struct EnumValue {
    pub number: i32,
    /// The value as JSON spells it.
    pub spelling: String,
    pub proto_name: String,
}
