//! Writes a `Validate` implementation, from the field rules, for every message that a request can hold.

use std::{collections::BTreeMap, error::Error, fmt::Write};

use heck::ToUpperCamelCase;
use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn generate(pool: &DescriptorPool) -> Result<String> {
    let mut messages = BTreeMap::new();
    for service in pool.services() {
        service
            .methods()
            .for_each(|method| collect(method.input(), &mut messages));
    }
    let mut code = String::new();
    for message in messages.values().filter(|message| !message.is_map_entry()) {
        writeln!(
            code,
            "impl Validate for {} {{",
            rust_path(message.full_name())
        )?;
        let unused = if message.fields().len() == 0 { "_" } else { "" };
        writeln!(
            code,
            "fn validate(&mut self, _: &Limits, {unused}at: &Path<'_>, {unused}faults: &mut Faults) {{"
        )?;
        for field in message.fields() {
            code += &check_field(&field)?;
        }
        if Rules::of(pool, "message", &message.options())?.flag("cross_checked") {
            code += "CrossCheck::cross_check(self, at, faults);\n";
        }
        code += "}\n}\n";
    }
    Ok(code)
}

fn collect(message: MessageDescriptor, found: &mut BTreeMap<String, MessageDescriptor>) {
    let name = message.full_name().to_owned();
    if name.starts_with("muster.") && found.insert(name, message.clone()).is_none() {
        for field in message.fields() {
            if let Kind::Message(inner) = field.kind() {
                collect(inner, found);
            }
        }
    }
}

fn check_field(field: &FieldDescriptor) -> Result<String> {
    let rules = Rules::of(field.parent_pool(), "field", &field.options())?;
    if rules.flag("stored") {
        return Ok(String::new());
    }
    if field
        .containing_oneof()
        .is_some_and(|oneof| !oneof.is_synthetic())
    {
        return Err(format!(
            "{}: use a cross-checked message instead of a oneof",
            field.full_name()
        )
        .into());
    }
    let check = match field.kind() {
        Kind::Enum(values) => format!("enumeration::<{}>", rust_path(values.full_name())),
        _ if field.is_map() => "map".into(),
        _ if field.is_list() => "list".into(),
        _ if field.supports_presence() => "optional".into(),
        Kind::String => "Validate::validate".into(),
        _ if rules.flag("required") => {
            return Err(format!(
                "{}: mark it optional, or a missing value reads as 0",
                field.full_name()
            )
            .into());
        }
        _ => "Validate::validate".into(),
    };
    let name = field.name();
    let at = if rules.flag("inline") {
        "at".into()
    } else {
        format!("&at.field({name:?})")
    };
    let limits = format!(
        "Limits {{ required: {}, id: {}, min: {:?}, max: {:?}, max_chars: {:?}, max_items: {:?} }}",
        rules.flag("required"),
        rules.flag("id"),
        rules.get("min").and_then(|value| value.as_f64()),
        rules.get("max").and_then(|value| value.as_f64()),
        rules.get("max_chars").and_then(|value| value.as_u32()),
        rules.get("max_items").and_then(|value| value.as_u32()),
    );
    Ok(format!(
        "{check}(&mut self.r#{name}, &{limits}, {at}, faults);\n"
    ))
}

fn rust_path(full_name: &str) -> String {
    let (package, name) = full_name.rsplit_once('.').unwrap_or_default();
    format!(
        "{}::{}",
        package.replacen("muster", "crate", 1).replace('.', "::"),
        name.to_upper_camel_case()
    )
}

/// One of the annotations of `options.proto`, read by field name: its Rust type does not exist yet.
struct Rules(DynamicMessage);

impl Rules {
    fn of(pool: &DescriptorPool, extension: &str, options: &DynamicMessage) -> Result<Self> {
        let extension = pool
            .get_extension_by_name(&format!("muster.options.v1.{extension}"))
            .ok_or("no options")?;
        Ok(Self(
            options
                .get_extension(&extension)
                .as_message()
                .ok_or("an annotation is not a message")?
                .clone(),
        ))
    }

    fn get(&self, name: &str) -> Option<prost_reflect::Value> {
        self.0
            .get_field_by_name(name)
            .filter(|_| self.0.has_field_by_name(name))
            .map(|value| value.into_owned())
    }

    fn flag(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}
