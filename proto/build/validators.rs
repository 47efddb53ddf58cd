//! Writes a `Validate` implementation for every message that a request can hold.
//!
//! The code is included by `src/validate.rs`, and calls the functions there with each field's
//! limits as constants.

use std::{collections::BTreeMap, error::Error};

use heck::ToUpperCamelCase;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn generate(pool: &DescriptorPool) -> Result<String> {
    let mut messages = BTreeMap::new();
    for service in pool.services() {
        for method in service.methods() {
            collect_messages(method.input(), &mut messages);
        }
    }

    let mut code = String::new();
    for message in messages.values() {
        if !message.is_map_entry() {
            code += &validate_impl(message)?;
        }
    }
    Ok(code)
}

/// Adds one of Muster's messages, and all that it can hold, under their full names.
fn collect_messages(message: MessageDescriptor, found: &mut BTreeMap<String, MessageDescriptor>) {
    let name = message.full_name();
    if !name.starts_with("muster.") || found.contains_key(name) {
        return;
    }
    found.insert(name.to_owned(), message.clone());

    for field in message.fields() {
        if let Kind::Message(inner) = field.kind() {
            collect_messages(inner, found);
        }
    }
}

fn validate_impl(message: &MessageDescriptor) -> Result<String> {
    let mut body = String::new();
    for field in message.fields() {
        body += &field_check(&field)?;
    }

    let annotation = Annotation::read(message.parent_pool(), "message", &message.options())?;
    if annotation.is_set("cross_checked") {
        body += "CrossCheck::cross_check(self, at, faults);\n";
    }

    let rust_type = rust_path(message.full_name());
    let unused = if message.fields().len() == 0 { "_" } else { "" };
    let parameters = format!("_: &Limits, {unused}at: &Path<'_>, {unused}faults: &mut Faults");
    Ok(format!(
        "impl Validate for {rust_type} {{\n\
         fn validate(&mut self, {parameters}) {{\n\
         {body}\
         }}\n\
         }}\n"
    ))
}

/// The statement that checks one field.
fn field_check(field: &FieldDescriptor) -> Result<String> {
    let annotation = Annotation::read(field.parent_pool(), "field", &field.options())?;
    if annotation.is_set("stored") {
        return Ok(String::new());
    }

    let function = check_function(field, &annotation)?;
    let name = field.name();
    let limits = limits_literal(&annotation);
    let path = if annotation.is_set("inline") {
        "at".into()
    } else {
        format!("&at.field({name:?})")
    };

    Ok(format!(
        "{function}(&mut self.r#{name}, &{limits}, {path}, faults);\n"
    ))
}

/// The name of the function that checks a field of this shape.
fn check_function(field: &FieldDescriptor, annotation: &Annotation) -> Result<String> {
    let refuse = |advice: &str| Err(format!("{}: {advice}", field.full_name()).into());

    // An `optional` field is in a synthetic oneof of its own.
    let oneof = field.containing_oneof();
    if oneof.is_some_and(|oneof| !oneof.is_synthetic()) {
        return refuse("use a cross-checked message instead of a oneof");
    }

    if let Kind::Enum(values) = field.kind() {
        return Ok(format!("enumeration::<{}>", rust_path(values.full_name())));
    }

    let function = if field.is_map() {
        "map"
    } else if field.is_list() {
        "list"
    } else if field.supports_presence() {
        "optional"
    } else if annotation.is_set("required") && field.kind() != Kind::String {
        return refuse("mark it optional, or a missing value reads as 0");
    } else {
        "Validate::validate"
    };
    Ok(function.into())
}

fn limits_literal(annotation: &Annotation) -> String {
    let fields = [
        format!("required: {}", annotation.is_set("required")),
        format!("id: {}", annotation.is_set("id")),
        format!("min: {:?}", annotation.number("min")),
        format!("max: {:?}", annotation.number("max")),
        format!("max_chars: {:?}", annotation.count("max_chars")),
        format!("max_items: {:?}", annotation.count("max_items")),
    ];
    format!("Limits {{ {} }}", fields.join(", "))
}

/// Turns `muster.rules.v1.CheckIn` into `crate::rules::v1::CheckIn`.
fn rust_path(full_name: &str) -> String {
    let (package, name) = full_name.rsplit_once('.').unwrap_or_default();
    let module = package.replacen("muster", "crate", 1).replace('.', "::");
    format!("{module}::{}", name.to_upper_camel_case())
}

/// One of the annotations of `options.proto`.
///
/// It is read by field name, because its Rust type is among those that this build generates.
struct Annotation(DynamicMessage);

impl Annotation {
    fn read(pool: &DescriptorPool, name: &str, options: &DynamicMessage) -> Result<Self> {
        let extension = pool
            .get_extension_by_name(&format!("muster.options.v1.{name}"))
            .ok_or("no options")?;

        let value = options.get_extension(&extension);
        let message = value.as_message().ok_or("an annotation is not a message")?;
        Ok(Self(message.clone()))
    }

    fn is_set(&self, field: &str) -> bool {
        self.0.has_field_by_name(field)
    }

    fn number(&self, field: &str) -> Option<f64> {
        self.value(field)?.as_f64()
    }

    fn count(&self, field: &str) -> Option<u32> {
        self.value(field)?.as_u32()
    }

    fn value(&self, field: &str) -> Option<Value> {
        if !self.is_set(field) {
            return None;
        }
        Some(self.0.get_field_by_name(field)?.into_owned())
    }
}
