//! The descriptors as plain data: every method with its route and roles, every message with its fields and limits.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use prost_reflect::{
    DescriptorPool, DynamicMessage, EnumDescriptor, FieldDescriptor, FileDescriptor,
    MessageDescriptor, MethodDescriptor,
};

use crate::{
    options::v1::{FieldRules, MessageRules, MethodRules},
    validate::Limits,
};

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
        } else {
            256 << 10
        }
    }
}

pub const MAX_LARGE_REQUEST_BYTES: usize = 16 << 20;

pub struct Message {
    pub name: String,
    pub description: String,
    pub fields: Vec<Field>,
    shorthand: String,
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
    pub name: String,
    pub number: u32,
    pub description: String,
    /// On a map, the kind of its values. Keys are always text.
    pub kind: Kind,
    pub shape: Shape,
    pub limits: Limits,
    inline: bool,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Absent on the wire means the default value.
    Plain,
    /// Absent on the wire means absent.
    Optional,
    List,
    Map,
}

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
    pub spelling: String,
    pub proto_name: String,
}

/// Every method of every service.
pub fn methods() -> &'static [Method] {
    &METHODS
}

/// The method with this gRPC path.
pub fn method(path: &str) -> Option<&'static Method> {
    static BY_PATH: LazyLock<HashMap<&str, &Method>> = LazyLock::new(|| {
        METHODS
            .iter()
            .map(|method| (method.path.as_str(), method))
            .collect()
    });
    BY_PATH.get(path).copied()
}

#[expect(
    clippy::expect_used,
    reason = "the descriptors are compiled in, so any test would meet a fault in them"
)]
static METHODS: LazyLock<Vec<Method>> =
    LazyLock::new(|| Reader::read().expect("the descriptors are usable"));

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Reader {
    pool: DescriptorPool,
    messages: HashMap<String, Arc<Message>>,
}

impl Reader {
    fn read() -> Result<Vec<Method>> {
        let pool = DescriptorPool::decode(crate::DESCRIPTORS)?;
        let mut reader = Reader {
            pool: pool.clone(),
            messages: HashMap::new(),
        };
        let methods = pool
            .services()
            .flat_map(|service| service.methods().collect::<Vec<_>>());
        methods.map(|method| reader.method(&method)).collect()
    }

    fn method(&mut self, method: &MethodDescriptor) -> Result<Method> {
        Ok(Method {
            path: format!("/{}/{}", method.parent_service().full_name(), method.name()),
            name: method.name().into(),
            package: method.parent_service().package_name().into(),
            description: comment(&method.parent_file(), method.path()),
            rules: self.rules("method", &method.options())?,
            input: self.message(&method.input())?,
            output: self.message(&method.output())?,
        })
    }

    fn message(&mut self, descriptor: &MessageDescriptor) -> Result<Arc<Message>> {
        if let Some(known) = self.messages.get(descriptor.full_name()) {
            return Ok(known.clone());
        }
        let message = Arc::new(Message {
            name: descriptor.name().into(),
            description: comment(&descriptor.parent_file(), descriptor.path()),
            fields: descriptor
                .fields()
                .map(|field| self.field(&field))
                .collect::<Result<_>>()?,
            shorthand: self
                .rules::<MessageRules>("message", &descriptor.options())?
                .shorthand,
        });
        self.messages
            .insert(descriptor.full_name().into(), message.clone());
        Ok(message)
    }

    fn field(&mut self, field: &FieldDescriptor) -> Result<Field> {
        let rules: FieldRules = self.rules("field", &field.options())?;
        let shape = match field {
            _ if field.is_map() => Shape::Map,
            _ if field.is_list() => Shape::List,
            _ if field.supports_presence() => Shape::Optional,
            _ => Shape::Plain,
        };
        let kind = self.kind(field)?;
        if shape == Shape::List
            && !matches!(
                kind,
                Kind::Text | Kind::Bytes | Kind::Time | Kind::Message(_)
            )
        {
            return Err(format!(
                "{} is a packed list, which the gateway does not transcode",
                field.full_name()
            )
            .into());
        }
        Ok(Field {
            name: if rules.spelling.is_empty() {
                field.name().into()
            } else {
                rules.spelling
            },
            number: field.number(),
            description: comment(&field.parent_file(), field.path()),
            kind,
            shape,
            limits: Limits {
                required: rules.required,
                id: rules.id,
                min: rules.min,
                max: rules.max,
                max_chars: Some(rules.max_chars).filter(|&max| max > 0),
                max_items: Some(rules.max_items).filter(|&max| max > 0),
            },
            inline: rules.inline,
        })
    }

    fn kind(&mut self, field: &FieldDescriptor) -> Result<Kind> {
        use prost_reflect::Kind as Proto;
        Ok(match field.kind() {
            Proto::Bool => Kind::Bool,
            Proto::Int32 => Kind::Int32,
            Proto::Int64 => Kind::Int64,
            Proto::Double => Kind::Double,
            Proto::String => Kind::Text,
            Proto::Bytes => Kind::Bytes,
            Proto::Enum(values) => Kind::Enum(self.enum_values(&values)?),
            Proto::Message(entry) if entry.is_map_entry() => {
                self.kind(&entry.map_entry_value_field())?
            }
            Proto::Message(time) if time.full_name() == "google.protobuf.Timestamp" => Kind::Time,
            Proto::Message(value) if value.full_name() == "google.protobuf.Value" => Kind::Scalar,
            Proto::Message(message) => Kind::Message(self.message(&message)?),
            other => {
                return Err(format!(
                    "{} has type {other:?}, which has no JSON form",
                    field.full_name()
                )
                .into());
            }
        })
    }

    fn enum_values(&self, descriptor: &EnumDescriptor) -> Result<Vec<EnumValue>> {
        let spelling = self
            .pool
            .get_extension_by_name("muster.options.v1.spelling")
            .ok_or("no spelling option")?;
        let zero = descriptor.default_value();
        let prefix = zero.name().trim_end_matches("UNSPECIFIED");
        let values = descriptor
            .values()
            .filter(|value| value.number() != 0)
            .map(|value| EnumValue {
                number: value.number(),
                spelling: match value.options().get_extension(&spelling).as_str() {
                    Some(given) if !given.is_empty() => given.into(),
                    _ => value.name().trim_start_matches(prefix).to_lowercase(),
                },
                proto_name: value.name().into(),
            });
        Ok(values.collect())
    }

    fn rules<T: prost::Message + Default>(
        &self,
        name: &str,
        options: &DynamicMessage,
    ) -> Result<T> {
        let extension = self
            .pool
            .get_extension_by_name(&format!("muster.options.v1.{name}"))
            .ok_or("no options")?;
        Ok(options
            .get_extension(&extension)
            .as_message()
            .ok_or("an annotation is not a message")?
            .transcode_to()?)
    }
}

fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let locations = file
        .file_descriptor_proto()
        .source_code_info
        .iter()
        .flat_map(|info| &info.location);
    let comments = locations
        .filter(|location| location.path == path)
        .map(|location| location.leading_comments());
    comments
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}
