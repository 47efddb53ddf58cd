//! One log record or span, and those that agents commonly send.

use chrono::{DateTime, Utc};
use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, KeyValue, any_value},
    logs::v1::LogRecord,
    trace::v1::{Span, Status, status::StatusCode},
};
use serde_json::{Map, Value, json};

use crate::json::with_fields;

/// It becomes a log record or a span, by the export that it is put in.
#[derive(Clone)]
pub struct Record {
    /// A span's name, or a log record's body.
    pub name: String,
    /// An object of texts, numbers and booleans.
    pub attributes: Value,
    pub time: DateTime<Utc>,
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
    pub status: StatusCode,
}

/// Making records. Each is of this moment, and has ids of its own.
impl Record {
    pub fn new(name: &str, attributes: Value) -> Self {
        Record {
            name: name.into(),
            attributes,
            time: Utc::now(),
            trace_id: rand::random(),
            span_id: rand::random(),
            status: StatusCode::Unset,
        }
    }

    /// A call of a tool, by OpenTelemetry's conventions for generative AI.
    pub fn tool_span(tool: &str) -> Self {
        let attributes = json!({
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": unique_id("call"),
        });
        Record::new(&format!("execute_tool {tool}"), attributes)
    }

    /// A request to a model, by the same conventions.
    pub fn chat_span(model: &str, input_tokens: u64, output_tokens: u64) -> Self {
        let attributes = json!({
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": input_tokens,
            "gen_ai.usage.output_tokens": output_tokens,
        });
        Record::new(&format!("chat {model}"), attributes)
    }

    /// One of Claude Code's log records.
    pub fn claude_event(event: &str, attributes: Value) -> Self {
        let common = json!({"event.name": event, "session.id": "a-session"});
        Record::new(&format!("claude_code.{event}"), common).with(attributes)
    }

    /// Claude Code's log record of a call of a tool.
    pub fn claude_tool_result(tool: &str, is_success: bool) -> Self {
        let attributes = json!({
            "tool_name": tool,
            "tool_use_id": unique_id("toolu"),
            "success": is_success.to_string(),
        });
        Record::claude_event("tool_result", attributes)
    }

    /// Claude Code's log record of a request to a model.
    pub fn claude_api_request(model: &str, input_tokens: u64, output_tokens: u64) -> Self {
        let attributes = json!({
            "model": model,
            "request_id": unique_id("req"),
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
        });
        Record::claude_event("api_request", attributes)
    }

    /// Adds these attributes, or replaces them.
    pub fn with(self, attributes: Value) -> Self {
        Record {
            attributes: with_fields(self.attributes, attributes),
            ..self
        }
    }

    pub fn at(self, time: DateTime<Utc>) -> Self {
        Record { time, ..self }
    }

    /// Gives a span the status of an error.
    pub fn failed(self) -> Self {
        Record {
            status: StatusCode::Error,
            ..self
        }
    }
}

/// Encoding records.
impl Record {
    pub(super) fn to_log(&self) -> LogRecord {
        LogRecord {
            time_unix_nano: self.unix_nanos(),
            body: Some(any_value(&self.name.as_str().into())),
            attributes: key_values(&self.attributes),
            ..LogRecord::default()
        }
    }

    pub(super) fn to_log_json(&self) -> Value {
        json!({
            "timeUnixNano": self.unix_nanos().to_string(),
            "body": {"stringValue": self.name},
            "attributes": key_values_json(&self.attributes),
        })
    }

    pub(super) fn to_span(&self) -> Span {
        Span {
            trace_id: self.trace_id.into(),
            span_id: self.span_id.into(),
            name: self.name.clone(),
            start_time_unix_nano: self.unix_nanos(),
            end_time_unix_nano: self.unix_nanos(),
            attributes: key_values(&self.attributes),
            status: Some(Status {
                code: self.status.into(),
                ..Status::default()
            }),
            ..Span::default()
        }
    }

    pub(super) fn to_span_json(&self) -> Value {
        json!({
            "traceId": hex::encode(self.trace_id),
            "spanId": hex::encode(self.span_id),
            "name": self.name,
            "startTimeUnixNano": self.unix_nanos().to_string(),
            "endTimeUnixNano": self.unix_nanos().to_string(),
            "attributes": key_values_json(&self.attributes),
            "status": {"code": i32::from(self.status)},
        })
    }

    fn unix_nanos(&self) -> u64 {
        self.time.timestamp_nanos_opt().unwrap().cast_unsigned()
    }
}

fn unique_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", rand::random::<u64>())
}

fn entries(attributes: &Value) -> &Map<String, Value> {
    attributes.as_object().expect("attributes are an object")
}

pub(super) fn key_values(attributes: &Value) -> Vec<KeyValue> {
    let pairs = entries(attributes).iter().map(|(key, value)| KeyValue {
        key: key.clone(),
        value: Some(any_value(value)),
        ..KeyValue::default()
    });
    pairs.collect()
}

pub(super) fn key_values_json(attributes: &Value) -> Value {
    entries(attributes)
        .iter()
        .map(|(key, value)| json!({"key": key, "value": any_value_json(value)}))
        .collect()
}

fn any_value(value: &Value) -> AnyValue {
    let value = match value {
        Value::String(text) => any_value::Value::StringValue(text.clone()),
        Value::Bool(truth) => any_value::Value::BoolValue(*truth),
        _ if value.is_f64() => any_value::Value::DoubleValue(value.as_f64().unwrap()),
        _ => any_value::Value::IntValue(value.as_i64().expect("a text, a number or a boolean")),
    };
    AnyValue { value: Some(value) }
}

fn any_value_json(value: &Value) -> Value {
    match value {
        Value::String(_) => json!({"stringValue": value}),
        Value::Bool(_) => json!({"boolValue": value}),
        _ if value.is_f64() => json!({"doubleValue": value}),
        _ => json!({"intValue": value.to_string()}),
    }
}
