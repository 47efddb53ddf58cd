//! `docs/reference.md`, which comes from the proto files.

use muster_common::auth::role_name;
use muster_proto::contract::{self, Field, Kind, Message, Method, Shape};

use super::markdown::{assert_section, table};

#[test]
fn the_reference_holds_every_route_and_field() {
    let methods: Vec<&Method> = contract::methods()
        .iter()
        .filter(|method| method.route().is_some())
        .collect();

    let mut messages = Vec::new();
    for method in &methods {
        collect_messages(&method.input, &mut messages);
        collect_messages(&method.output, &mut messages);
    }

    let head = ["route and RPC", "who", "what it does"];
    let mut reference = table(head, methods.into_iter().map(route_row));
    for message in messages {
        reference += &message_section(message);
    }

    assert_section("docs/reference.md", "reference", &reference);
}

/// Adds the message and those that its fields hold, each once, in the order of first use.
fn collect_messages<'a>(message: &'a Message, found: &mut Vec<&'a Message>) {
    let is_known = found.iter().any(|known| known.name == message.name);
    if is_known || message.wrapped().is_some() {
        return;
    }

    found.push(message);
    for field in message.json_fields() {
        if let Kind::Message(inner) = &field.kind {
            collect_messages(inner, found);
        }
    }
}

fn route_row(method: &Method) -> [String; 3] {
    let rules = &method.rules;
    let rpc = method.path.rsplit('.').next().unwrap();
    let input = link(&method.input);
    let output = link(&method.output);

    let callers = if rules.no_key {
        "no key needed".into()
    } else if rules.any_key {
        "any key".into()
    } else {
        rules.roles().map(role_name).collect::<Vec<_>>().join(", ")
    };

    [
        format!("`{}`<br>`{rpc}`", rules.route),
        callers,
        format!("{}<br>{input} → {output}", method.description),
    ]
}

fn link(message: &Message) -> String {
    format!("[{}](#{})", message.name, message.name.to_lowercase())
}

fn message_section(message: &Message) -> String {
    let mut section = format!("\n### {}\n\n", message.name);

    if let Some(description) = description(message) {
        section += &format!("{description}\n\n");
    }

    if message.fields.is_empty() {
        section += "No fields.\n";
    } else {
        let rows = message.json_fields().into_iter().map(field_row);
        section += &table(["field", "type", "meaning"], rows);
    }

    section
}

/// The message's own description, or else that of the first message that it inlines.
fn description(message: &Message) -> Option<&str> {
    if !message.description.is_empty() {
        return Some(&message.description);
    }

    let inlined = message.fields.iter().find_map(Field::inlined)?;
    Some(&inlined.description)
}

fn field_row(field: &Field) -> [String; 3] {
    [
        format!("`{}`", field.name),
        type_and_limits(field),
        field.description.clone(),
    ]
}

fn type_and_limits(field: &Field) -> String {
    let element = match &field.kind {
        Kind::Bool => "boolean".into(),
        Kind::Int32 | Kind::Int64 => "integer".into(),
        Kind::Double => "number".into(),
        Kind::Text => "text".into(),
        Kind::Bytes => "base64".into(),
        Kind::Scalar => "boolean, number or text".into(),
        Kind::Time => "time".into(),
        Kind::Enum(values) => values
            .iter()
            .map(|value| format!("`{}`", value.spelling))
            .collect::<Vec<_>>()
            .join(", "),
        Kind::Message(message) => match message.wrapped() {
            Some(inner) => return type_and_limits(inner),
            None => link(message),
        },
    };

    let shape = match field.shape {
        Shape::List => format!("list of {element}"),
        Shape::Map => format!("map to {element}"),
        Shape::Plain | Shape::Optional => element,
    };

    let mut parts = vec![shape];
    parts.extend(limit_phrases(field));
    parts.join("; ")
}

fn limit_phrases(field: &Field) -> Vec<String> {
    let limits = &field.limits;
    let mut phrases = Vec::new();

    if limits.required {
        phrases.push("required".into());
    }
    if let Some(min) = limits.min {
        phrases.push(match limits.max {
            Some(max) => format!("{min} to {max}"),
            None => format!("at least {min}"),
        });
    }
    if let Some(max) = limits.max_chars {
        phrases.push(format!("up to {max} characters"));
    }
    if let Some(max) = limits.max_items {
        phrases.push(format!("up to {max} entries"));
    }

    phrases
}
