//! Turns encoded descriptors, with their comments and annotations, into the contract's types.

use std::{collections::HashMap, error::Error, sync::Arc};

use prost_reflect::{
    DescriptorPool, DynamicMessage, EnumDescriptor, FieldDescriptor, FileDescriptor,
    Kind as ProtoKind, MessageDescriptor, MethodDescriptor,
};

use super::model::{EnumValue, Field, Kind, Message, Method, Shape};
use crate::{
    options::v1::{FieldRules, MessageRules},
    validate::Limits,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Every method of every service in an encoded `FileDescriptorSet`.
pub fn read_methods(descriptors: &[u8]) -> Result<Vec<Method>> {
    let pool = DescriptorPool::decode(descriptors)?;
    let mut reader = Reader {
        pool: &pool,
        messages: HashMap::new(),
    };

    let mut methods = Vec::new();
    for service in pool.services() {
        for method in service.methods() {
            methods.push(reader.method(&method)?);
        }
    }
    Ok(methods)
}

struct Reader<'a> {
    pool: &'a DescriptorPool,
    /// The messages read so far, by full name, so that each is shared by all that hold it.
    messages: HashMap<String, Arc<Message>>,
}

impl Reader<'_> {
    fn method(&mut self, method: &MethodDescriptor) -> Result<Method> {
        let service = method.parent_service();

        Ok(Method {
            path: format!("/{}/{}", service.full_name(), method.name()),
            name: method.name().into(),
            package: service.package_name().into(),
            description: comment(&method.parent_file(), method.path()),
            rules: self.annotation("method", &method.options())?,
            input: self.message(&method.input())?,
            output: self.message(&method.output())?,
        })
    }

    fn message(&mut self, descriptor: &MessageDescriptor) -> Result<Arc<Message>> {
        if let Some(known) = self.messages.get(descriptor.full_name()) {
            return Ok(known.clone());
        }

        let mut fields = Vec::new();
        for field in descriptor.fields() {
            fields.push(self.field(&field)?);
        }
        let rules: MessageRules = self.annotation("message", &descriptor.options())?;

        let message = Arc::new(Message {
            name: descriptor.name().into(),
            description: comment(&descriptor.parent_file(), descriptor.path()),
            fields,
            shorthand: rules.shorthand,
        });
        self.messages
            .insert(descriptor.full_name().into(), message.clone());
        Ok(message)
    }

    fn field(&mut self, field: &FieldDescriptor) -> Result<Field> {
        let rules: FieldRules = self.annotation("field", &field.options())?;
        let shape = shape(field);
        let kind = self.kind(field)?;

        if shape == Shape::List && is_packed_in_lists(&kind) {
            let name = field.full_name();
            let problem = format!("{name} is a packed list, which the gateway does not transcode");
            return Err(problem.into());
        }

        let name = if rules.spelling.is_empty() {
            field.name()
        } else {
            &rules.spelling
        };
        Ok(Field {
            name: name.into(),
            number: field.number(),
            description: comment(&field.parent_file(), field.path()),
            kind,
            shape,
            limits: limits(&rules),
            inline: rules.inline,
        })
    }

    fn kind(&mut self, field: &FieldDescriptor) -> Result<Kind> {
        match field.kind() {
            ProtoKind::Bool => Ok(Kind::Bool),
            ProtoKind::Int32 => Ok(Kind::Int32),
            ProtoKind::Int64 => Ok(Kind::Int64),
            ProtoKind::Double => Ok(Kind::Double),
            ProtoKind::String => Ok(Kind::Text),
            ProtoKind::Bytes => Ok(Kind::Bytes),
            ProtoKind::Enum(values) => Ok(Kind::Enum(self.enum_values(&values)?)),
            ProtoKind::Message(message) => self.message_kind(&message),
            other => {
                let name = field.full_name();
                Err(format!("{name} has type {other:?}, which has no JSON form").into())
            }
        }
    }

    fn message_kind(&mut self, message: &MessageDescriptor) -> Result<Kind> {
        if message.is_map_entry() {
            return self.kind(&message.map_entry_value_field());
        }

        match message.full_name() {
            "google.protobuf.Timestamp" => Ok(Kind::Time),
            "google.protobuf.Value" => Ok(Kind::Scalar),
            _ => Ok(Kind::Message(self.message(message)?)),
        }
    }

    /// A value is spelled as its annotation says, or else in lower case without the enum's prefix.
    fn enum_values(&self, descriptor: &EnumDescriptor) -> Result<Vec<EnumValue>> {
        let spelling_option = self
            .pool
            .get_extension_by_name("muster.options.v1.spelling")
            .ok_or("no spelling option")?;
        let zero = descriptor.default_value();
        let prefix = zero.name().trim_end_matches("UNSPECIFIED");

        let mut values = Vec::new();
        for value in descriptor.values().filter(|value| value.number() != 0) {
            let spelling = match value.options().get_extension(&spelling_option).as_str() {
                Some(given) if !given.is_empty() => given.into(),
                _ => value.name().trim_start_matches(prefix).to_lowercase(),
            };
            values.push(EnumValue {
                number: value.number(),
                spelling,
                proto_name: value.name().into(),
            });
        }
        Ok(values)
    }

    /// The annotation of `options.proto` with this name, or its default if it is not given.
    fn annotation<T: prost::Message + Default>(
        &self,
        name: &str,
        options: &DynamicMessage,
    ) -> Result<T> {
        let extension = self
            .pool
            .get_extension_by_name(&format!("muster.options.v1.{name}"))
            .ok_or("no options")?;

        let value = options.get_extension(&extension);
        let message = value.as_message().ok_or("an annotation is not a message")?;
        Ok(message.transcode_to()?)
    }
}

fn shape(field: &FieldDescriptor) -> Shape {
    if field.is_map() {
        Shape::Map
    } else if field.is_list() {
        Shape::List
    } else if field.supports_presence() {
        Shape::Optional
    } else {
        Shape::Plain
    }
}

/// Whether a list of this kind goes on the wire as one run of values, rather than as a field each.
fn is_packed_in_lists(kind: &Kind) -> bool {
    !matches!(
        kind,
        Kind::Text | Kind::Bytes | Kind::Time | Kind::Message(_)
    )
}

fn limits(rules: &FieldRules) -> Limits {
    let unless_zero = |max: u32| if max == 0 { None } else { Some(max) };

    Limits {
        required: rules.required,
        id: rules.id,
        min: rules.min,
        max: rules.max,
        max_chars: unless_zero(rules.max_chars),
        max_items: unless_zero(rules.max_items),
    }
}

/// The comment above the element at `path` in a file, on one line.
fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let Some(source) = &file.file_descriptor_proto().source_code_info else {
        return String::new();
    };

    let words: Vec<_> = source
        .location
        .iter()
        .filter(|location| location.path == path)
        .flat_map(|location| location.leading_comments().split_whitespace())
        .collect();
    words.join(" ")
}
