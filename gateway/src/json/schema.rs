//! JSON Schema for the dialect, from the descriptors. Every schema is inline, with one type for
//! each field.

use std::collections::BTreeMap;

use muster_proto::contract::{Field, Kind, Message, Shape};
use serde::Serialize;

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Request,
    /// The arguments of an MCP tool. They are like a request, but have no list of types, which
    /// some clients reject.
    Tool,
    Reply,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    r#type: Type,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,

    // Numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    minimum: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maximum: Option<f64>,

    // Strings.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_length: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_encoding: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#enum: Option<Vec<String>>,

    // Arrays.
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Box<Schema>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_items: Option<u32>,

    // Objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<BTreeMap<String, Schema>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_properties: Option<Box<Schema>>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    Array,
    Boolean,
    Integer,
    Number,
    #[default]
    Object,
    String,
    #[serde(untagged)]
    AnyOf(&'static [Type]),
}

impl Schema {
    pub fn message(message: &Message, usage: Usage) -> Self {
        Schema::object(&message.json_fields(), usage)
    }

    /// An object that has these fields.
    pub fn object(fields: &[&Field], usage: Usage) -> Self {
        let mut properties = BTreeMap::new();
        let mut required = Vec::new();
        for field in fields {
            properties.insert(field.name.clone(), Schema::field(field, usage));
            if field.limits.required && usage != Usage::Reply {
                required.push(field.name.clone());
            }
        }

        Schema {
            properties: Some(properties),
            required,
            ..Schema::of(Type::Object)
        }
    }

    /// A whole field, which can be a list or a map of values.
    pub fn field(field: &Field, usage: Usage) -> Self {
        let value = Schema::value(field, usage);
        let schema = match field.shape {
            Shape::Plain | Shape::Optional => value,
            Shape::List => Schema {
                items: Some(Box::new(value)),
                max_items: field.limits.max_items,
                ..Schema::of(Type::Array)
            },
            Shape::Map => Schema {
                additional_properties: Some(Box::new(value)),
                ..Schema::of(Type::Object)
            },
        };

        Schema {
            description: Some(field.description.clone()),
            ..schema
        }
    }

    /// A string that no field declares.
    pub fn string(description: &str) -> Self {
        Schema {
            description: Some(description.into()),
            ..Schema::of(Type::String)
        }
    }

    pub fn add_property(&mut self, name: &str, schema: Schema) {
        self.properties
            .get_or_insert_default()
            .insert(name.into(), schema);
    }

    /// One value of a field.
    fn value(field: &Field, usage: Usage) -> Self {
        let limits = &field.limits;
        match &field.kind {
            Kind::Bool => Schema::of(Type::Boolean),
            Kind::Int32 | Kind::Int64 => Schema {
                minimum: limits.min,
                maximum: limits.max,
                ..Schema::of(Type::Integer)
            },
            Kind::Double => Schema {
                minimum: limits.min,
                maximum: limits.max,
                ..Schema::of(Type::Number)
            },
            Kind::Text => Schema {
                max_length: limits.max_chars,
                ..Schema::of(Type::String)
            },
            Kind::Bytes => Schema {
                content_encoding: Some("base64"),
                ..Schema::of(Type::String)
            },
            Kind::Time => Schema {
                format: Some("date-time"),
                ..Schema::of(Type::String)
            },
            // The services read "true" and "12" as what they mean.
            Kind::Scalar if usage == Usage::Tool => Schema::of(Type::String),
            Kind::Scalar => Schema::of(Type::AnyOf(&[Type::Boolean, Type::Number, Type::String])),
            Kind::Enum(values) => Schema {
                r#enum: Some(values.iter().map(|value| value.spelling.clone()).collect()),
                ..Schema::of(Type::String)
            },
            Kind::Message(message) => match message.wrapped() {
                Some(inner) => Schema::field(inner, usage),
                None => Schema::message(message, usage),
            },
        }
    }

    fn of(r#type: Type) -> Self {
        Schema {
            r#type,
            ..Schema::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::json::testing::{field, request};

    /// The schema of a request's field, without the description that the proto file gives it.
    fn schema(rpc: &str, path: &[&str], usage: Usage) -> Value {
        json!(Schema {
            description: None,
            ..Schema::field(field(rpc, path), usage)
        })
    }

    #[test]
    fn a_number_has_its_range() {
        let expected = json!({ "type": "integer", "minimum": 1.0, "maximum": 5.0 });
        assert_eq!(schema("ReportMood", &["mood"], Usage::Request), expected);
    }

    #[test]
    fn a_list_has_limits_on_itself_and_on_its_items() {
        let expected = json!({
            "type": "array",
            "maxItems": 20,
            "items": { "type": "string", "maxLength": 200 },
        });
        assert_eq!(schema("RegisterAgent", &["gaps"], Usage::Request), expected);
    }

    #[test]
    fn a_wrapper_has_the_schema_of_what_it_wraps() {
        assert_eq!(
            schema("UpdateAgent", &["gaps"], Usage::Request),
            schema("RegisterAgent", &["gaps"], Usage::Request),
        );
    }

    #[test]
    fn an_enum_lists_its_spellings_without_its_zero() {
        let expected = json!({ "type": "string", "enum": ["auto", "new", "merge"] });
        assert_eq!(schema("SubmitCheckIn", &["mode"], Usage::Request), expected);
    }

    #[test]
    fn a_scalar_has_a_list_of_types_except_in_a_tool() {
        let observed = |usage| schema("PostFindings", &["findings", "observed"], usage);

        assert_eq!(
            observed(Usage::Request),
            json!({ "type": ["boolean", "number", "string"] })
        );
        assert_eq!(observed(Usage::Tool), json!({ "type": "string" }));
    }

    #[test]
    fn a_reply_requires_no_field() {
        let required = |usage| Schema::message(request("RegisterAgent"), usage).required;

        assert_eq!(required(Usage::Request), ["name"]);
        assert!(required(Usage::Reply).is_empty());
    }
}
