//! JSON Schema and OpenAPI, from the descriptors. Every schema is inline, with one type for each field.

use muster_common::auth::role_name;
use muster_proto::contract::{self, Field, Kind, Message, Method, Shape};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Request,
    /// As a request, but with no list of types, which some MCP clients reject.
    Tool,
    Reply,
}

pub fn object<'a>(fields: impl IntoIterator<Item = &'a Field>, usage: Use) -> Value {
    let fields: Vec<_> = fields.into_iter().collect();
    let properties: Value = fields
        .iter()
        .map(|it| (it.name.clone(), field(it, usage)))
        .collect();
    let required: Vec<_> = fields
        .iter()
        .filter(|it| it.limits.required && usage != Use::Reply)
        .map(|it| &it.name)
        .collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

fn field(field: &Field, usage: Use) -> Value {
    let limits = &field.limits;
    let one = match &field.kind {
        Kind::Bool => json!({"type": "boolean"}),
        Kind::Int32 | Kind::Int64 => {
            json!({"type": "integer", "minimum": limits.min, "maximum": limits.max})
        }
        Kind::Double => json!({"type": "number", "minimum": limits.min, "maximum": limits.max}),
        Kind::Text => json!({"type": "string", "maxLength": limits.max_chars}),
        Kind::Bytes => json!({"type": "string", "contentEncoding": "base64"}),
        Kind::Time => json!({"type": "string", "format": "date-time"}),
        // The services read "true" and "12" as what they mean.
        Kind::Scalar if usage == Use::Tool => json!({"type": "string"}),
        Kind::Scalar => json!({"type": ["boolean", "number", "string"]}),
        Kind::Enum(values) => {
            json!({"type": "string", "enum": Vec::from_iter(values.iter().map(|value| &value.spelling))})
        }
        Kind::Message(message) => message
            .wrapped()
            .map_or_else(|| whole(message, usage), |inner| self::field(inner, usage)),
    };
    let mut schema = without_nulls(match field.shape {
        Shape::List => {
            json!({"type": "array", "items": without_nulls(one), "maxItems": limits.max_items})
        }
        Shape::Map => json!({"type": "object", "additionalProperties": without_nulls(one)}),
        Shape::Plain | Shape::Optional => one,
    });
    schema["description"] = field.description.as_str().into();
    schema
}

fn whole(message: &Message, usage: Use) -> Value {
    object(message.json_fields(), usage)
}

fn without_nulls(mut schema: Value) -> Value {
    schema
        .as_object_mut()
        .into_iter()
        .for_each(|keywords| keywords.retain(|_, value| !value.is_null()));
    schema
}

pub fn openapi(base: &str) -> Value {
    let mut paths = json!({});
    for method in contract::methods() {
        if let Some((verb, path)) = method.route() {
            paths[format!("/api/v1{path}")][verb.to_lowercase()] = operation(method, verb, path);
        }
    }
    let text = json!({"type": "string"});
    let fields = json!({"type": "array", "items": {"type": "object", "properties": {"path": text, "problem": text}}});
    let error = json!({"type": "object", "required": ["code", "message", "fields"], "properties": {"code": text, "message": text, "fields": fields}});
    let error = json!({"type": "object", "required": ["error"], "properties": {"error": error}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Muster", "version": env!("CARGO_PKG_VERSION"), "description": format!("The manual is at {base}/docs/api.")},
        "servers": [{"url": base}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": {"description": "A refusal or a failure.", "content": {"application/json": {"schema": error}}}},
        },
    })
}

fn operation(method: &Method, verb: &str, path: &str) -> Value {
    let (rules, has_body) = (&method.rules, !matches!(verb, "GET" | "DELETE"));
    let in_path = |field: &Field| path.contains(&format!("{{{}}}", field.name));
    let (in_url, in_body): (Vec<_>, Vec<_>) = method
        .input
        .json_fields()
        .into_iter()
        .partition(|field| in_path(field) || !has_body);
    let in_url = in_url.into_iter().map(|it| {
        json!({"name": it.name, "in": if in_path(it) { "path" } else { "query" }, "required": it.limits.required, "schema": field(it, Use::Request)})
    });
    let retry = json!({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}});
    let content = |schema| json!({"application/json": {"schema": schema}});
    let roles = rules
        .roles()
        .map(role_name)
        .reduce(|a, b| a + ", " + &b)
        .map(|roles| format!(" Roles: {roles}."))
        .unwrap_or_default();
    without_nulls(json!({
        "operationId": method.name,
        "tags": [method.path.rsplit(['.', '/']).nth(1)],
        "description": format!("{}{roles}", method.description),
        "security": if rules.no_key { json!([{}, {"key": []}]) } else { json!([{"key": []}]) },
        "parameters": Vec::from_iter(in_url.chain(rules.idempotent.then_some(retry))),
        "requestBody": has_body.then(|| json!({"required": true, "content": content(object(in_body, Use::Request))})),
        "responses": {
            "2XX": {"description": "Done.", "content": content(whole(&method.output, Use::Reply))},
            "default": {"$ref": "#/components/responses/Refusal"},
        },
    }))
}
